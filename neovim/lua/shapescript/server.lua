-- Finds ShapeScript's programs, and asks the running server.
local M = {}

local SERVER = "shapescript-lsp"
local SCRIPTS = vim.fn.has("win32") == 1 and "Scripts" or "bin"
local THIS_FILE = vim.fn.resolve(debug.getinfo(1, "S").source:sub(2))
local CHECKOUT = vim.fn.fnamemodify(THIS_FILE, ":p:h:h:h:h")

local function found(program)
  local path = vim.fn.exepath(program)
  return path ~= "" and path or nil
end

--- The server on PATH, or else that of the checkout which holds this plugin. An opened project's
--- `.venv` is never tried: Neovim has no trusted folders, so opening a file would run its code.
function M.default_program()
  return not found(SERVER) and found(vim.fs.joinpath(CHECKOUT, ".venv", SCRIPTS, SERVER)) or SERVER
end

--- The path of the configured server, or nil and why. A `cmd` that is a function gives neither.
function M.program()
  local cmd = vim.lsp.config.shapescript.cmd
  if type(cmd) ~= "table" then
    return nil
  end
  local path = found(cmd[1])
  if path then
    return path
  end
  -- It makes an environment of its own, since a system's Python refuses `pip install`.
  local install = vim.fn.fnameescape(vim.fs.joinpath(CHECKOUT, "run")) .. " true"
  local message = "%s was not found. To install it, run `%s` in a shell, and restart Neovim."
  return nil, message:format(cmd[1], install)
end

--- The `shapescript` command of the server's environment.
function M.command()
  local server = M.program()
  local function beside(file)
    return found(vim.fs.joinpath(vim.fs.dirname(file), "shapescript"))
  end
  return server and (beside(server) or beside(vim.fn.resolve(server)))
end

function M.complain(message)
  vim.notify(message, vim.log.levels.ERROR)
end

--- The buffer's client, or with no buffer any of them.
function M.client(buffer)
  return vim.lsp.get_clients({ name = "shapescript", bufnr = buffer })[1]
end

--- Sends `shapescript/NAME`, and gives a successful answer to `receive`.
function M.ask(buffer, name, params, receive)
  local client = M.client(buffer)
  if not client then
    return M.complain("No ShapeScript server is attached. See :checkhealth shapescript.")
  end
  client:request("shapescript/" .. name, params, function(failure, answer)
    if failure then
      return M.complain(failure.message)
    end
    receive(answer)
  end, buffer)
end

return M
