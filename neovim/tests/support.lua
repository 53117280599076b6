-- A small harness. A test file calls `test` for each case, then `finish`.
local M = {}

local PATIENCE_MS = 30000
local failures = 0

--- What the plugin has told the user during the current test.
M.messages = {}
vim.notify = function(message)
  table.insert(M.messages, message)
end

function M.test(name, body)
  M.folder = vim.fn.resolve(vim.fn.tempname()) .. " é"
  M.messages = {}
  local passed, failure = xpcall(body, debug.traceback)
  io.write(passed and "ok      " or "FAILED  ", name, "\n")
  if not passed then
    failures = failures + 1
    io.write(failure, "\nMessages: ", vim.inspect(M.messages), "\n")
  end
  vim.cmd("silent %bwipeout!")
  for _, client in ipairs(vim.lsp.get_clients()) do
    client:stop()
  end
  vim.wait(PATIENCE_MS, function()
    return #vim.lsp.get_clients() == 0
  end, 20)
end

function M.finish()
  local log = io.open(vim.lsp.log.get_filename())
  if failures > 0 and log then
    io.write("The server's log:\n", log:read("*a"))
  end
  vim.cmd.cquit({ count = failures })
end

function M.equal(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(("expected %s, got %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

--- Waits until what `look` returns is the expected table, or holds the expected string.
function M.eventually(look, expected)
  local seen
  local function matches()
    seen = look()
    if type(expected) == "string" then
      return (type(seen) == "string" and seen or vim.inspect(seen)):find(expected, 1, true) ~= nil
    end
    return vim.deep_equal(seen, expected)
  end
  if not vim.wait(PATIENCE_MS, matches, 20) then
    error(("waited for %s, last saw %s"):format(vim.inspect(expected), vim.inspect(seen)), 2)
  end
end

function M.told(text)
  M.eventually(function()
    return M.messages
  end, text)
end

function M.write(name, text)
  local path = vim.fs.joinpath(M.folder, name)
  vim.fn.mkdir(vim.fs.dirname(path), "p")
  vim.fn.writefile(vim.split(text, "\n"), path, "b")
  return path
end

function M.open(name, text)
  vim.cmd.edit(vim.fn.fnameescape(M.write(name, text)))
end

function M.text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, false), "\n") .. "\n"
end

--- Puts the cursor where `marked` has a `$0`.
function M.move_to(marked)
  local start = assert(M.text():find((marked:gsub("%$0", "")), 1, true), marked)
  vim.cmd(("goto %d"):format(start + marked:find("$0", 1, true) - 1))
end

function M.keys(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "ntx", false)
end

--- The text of every window but the current one, floating ones too.
function M.other_windows()
  local texts = {}
  for _, window in ipairs(vim.api.nvim_list_wins()) do
    if window ~= vim.api.nvim_get_current_win() then
      table.insert(texts, M.text(vim.api.nvim_win_get_buf(window)))
    end
  end
  return table.concat(texts)
end

return M
