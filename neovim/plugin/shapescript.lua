-- Claims `.ss`, which Neovim takes for Scheme, and turns the server and the commands on.
if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("ShapeScript needs Neovim 0.11 or later.", vim.log.levels.ERROR)
  return
end

vim.filetype.add({ extension = { ss = "shapescript" } })

if vim.g.shapescript_lsp ~= false then
  vim.lsp.enable("shapescript")
  vim.api.nvim_create_autocmd("FileType", {
    group = vim.api.nvim_create_augroup("shapescript.missing", {}),
    pattern = "shapescript",
    callback = function()
      local _, problem = require("shapescript.server").program()
      if problem then
        vim.notify_once(problem, vim.log.levels.WARN)
      end
    end,
  })
end

local function command(name, action, nargs, desc)
  vim.api.nvim_create_user_command(name, function(given)
    require("shapescript.commands")[action](vim.api.nvim_get_current_buf(), given.fargs)
  end, { nargs = nargs, desc = desc })
end

command("ShapeScriptCode", "code", 0, "Show the generated PyTorch")
command("ShapeScriptExplain", "explain", "?", "Explain a code, or the error under the cursor")
command("ShapeScriptSummary", "summary", "?", "Show a model's summary")
command("ShapeScriptRun", "run", "*", "Save and run the file")
