-- The report of `:checkhealth shapescript`.
local server = require("shapescript.server")

local M = {}

function M.check()
  local health = vim.health
  health.start("ShapeScript")
  if vim.fn.has("nvim-0.11") == 0 then
    return health.error("Neovim 0.11 or later is needed.")
  end

  local filetype = vim.filetype.match({ filename = "example.ss" })
  if filetype == "shapescript" then
    health.ok(".ss files are ShapeScript")
  else
    health.error(
      (".ss files are %s."):format(filetype),
      "Load this plugin at start-up, not lazily."
    )
  end

  local program, problem = server.program()
  local command = server.command()
  if problem then
    health.error(problem)
  elseif program then
    health.ok("The server is " .. program)
    if command then
      health.ok(":ShapeScriptRun uses " .. command)
    else
      health.warn("There is no shapescript command beside the server, so files cannot be run.")
    end
  end

  local clients = vim.lsp.get_clients({ name = "shapescript" })
  for _, client in ipairs(clients) do
    health.ok(("Running in %s"):format(client.root_dir))
  end
  if vim.g.shapescript_lsp == false then
    health.info("vim.g.shapescript_lsp is false, so the server does not start by itself.")
  elseif #clients == 0 then
    health.info("Not running. It starts with the first .ss file; :checkhealth vim.lsp has its log.")
  end
end

return M
