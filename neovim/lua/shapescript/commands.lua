-- What the commands and code lenses do. Each takes the source's buffer and a list of arguments.
local server = require("shapescript.server")
local summary = require("shapescript.summary")
local view = require("shapescript.view")

local M = {}

local function value(field)
  return field ~= vim.NIL and field or nil
end

--- Opens a view of what the request returns, unless there is no server to ask.
local function show(source, title, filetype, request, params, fill)
  params.uri = vim.uri_from_bufnr(source)
  local function fetch(receive)
    server.ask(source, request, params, function(answer)
      local reason = value(answer.reason)
      receive(not reason and function(buffer)
        fill(buffer, answer)
      end, reason)
    end)
  end
  fetch(function()
    local name = ("%s (%s)"):format(vim.api.nvim_buf_get_name(source), title)
    view.follow(view.open(name, filetype), source, fetch)
  end)
end

function M.code(source)
  show(source, "generated", "python", "generatedCode", {}, function(buffer, answer)
    view.fill(buffer, answer.code)
  end)
end

--- A call that a code lens `suggests` may lack sizes, which the user is then asked for.
function M.summary(source, arguments, suggests)
  local function summarise(call)
    if call then
      show(source, "summary", "text", "summary", { call = call }, summary.fill)
    end
  end
  local function edit_call(model)
    if model then
      vim.ui.input({ prompt = "The model and its arguments: ", default = model.call }, summarise)
    end
  end
  local uri, call = vim.uri_from_bufnr(source), arguments[1]
  local function choose(models)
    if #models == 0 then
      return server.complain("This file declares no model.")
    elseif #models == 1 then
      return edit_call(models[1])
    end
    vim.ui.select(models, {
      prompt = "Model",
      format_item = function(model)
        return model.name
      end,
    }, edit_call)
  end
  if not call then
    return server.ask(source, "models", { uri = uri }, choose)
  elseif not suggests then
    return summarise(call)
  end
  server.ask(source, "summary", { uri = uri, call = call }, function(answer)
    if value(answer.text) then
      return summarise(call)
    end
    server.ask(source, "models", { uri = uri }, function(models)
      choose(vim.tbl_filter(function(model)
        return vim.startswith(call, model.name .. "(")
      end, models))
    end)
  end)
end

--- The code of the gravest diagnostic under the cursor, or else on its line.
local function code_at_cursor(source)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local line = row - 1
  local best, best_rank
  for _, found in ipairs(vim.diagnostic.get(source, { lnum = line })) do
    local under = (found.lnum < line or found.col <= column)
      and (line < found.end_lnum or column < found.end_col)
    local rank = found.severity + (under and 0 or vim.diagnostic.severity.HINT)
    if found.source == "shapescript" and found.code and (not best or rank < best_rank) then
      best, best_rank = found.code, rank
    end
  end
  return best
end

function M.explain(source, arguments)
  local code = arguments[1] and vim.trim(arguments[1]):upper() or code_at_cursor(source)
  if not code then
    return server.complain("This line has no error. Give a code, as in :ShapeScriptExplain E0401.")
  end
  server.ask(nil, "explain", { code = code }, function(answer)
    if not value(answer) then
      return server.complain(("ShapeScript has no code %s."):format(code))
    end
    view.fill(view.open("explanation", "markdown"), answer.markdown)
  end)
end

function M.run(source, arguments)
  local file = vim.api.nvim_buf_get_name(source)
  if vim.bo[source].filetype ~= "shapescript" or file == "" then
    return server.complain("Open a saved ShapeScript file first.")
  end
  local command = server.command()
  if not command then
    return server.complain("There is no shapescript command beside the server.")
  end
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local options = vim.bo[buffer]
    local is_file = options.buftype == "" and vim.api.nvim_buf_get_name(buffer) ~= ""
    if options.filetype == "shapescript" and is_file then
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd("silent update")
      end)
    end
  end
  vim.api.nvim_open_win(vim.api.nvim_create_buf(false, true), true, { split = "below" })
  vim.fn.jobstart({ command, "run", file, unpack(arguments) }, { term = true })
end

--- Asks for the options of `main`, if it has any, starting from the last answer.
function M.ask_and_run(source)
  server.ask(source, "options", { uri = vim.uri_from_bufnr(source) }, function(options)
    if #(value(options) or {}) == 0 then
      return M.run(source, {})
    end
    local described, required = {}, {}
    for _, option in ipairs(options) do
      table.insert(
        described,
        ("--%s %s"):format(option.name, value(option.default) or "(required)")
      )
      if not value(option.default) then
        table.insert(required, ("--%s "):format(option.name))
      end
    end
    vim.ui.input({
      prompt = ("Options (%s): "):format(table.concat(described, ", ")),
      default = vim.b[source].shapescript_options or table.concat(required),
    }, function(typed)
      if typed then
        vim.b[source].shapescript_options = typed
        M.run(source, vim.api.nvim_parse_cmd("ShapeScriptRun " .. typed, {}).args or {})
      end
    end)
  end)
end

return M
