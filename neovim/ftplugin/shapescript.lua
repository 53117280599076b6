-- Comments and white space. Enter continues no comment: a declaration follows a `##` line.
if vim.b.did_ftplugin then
  return
end
vim.b.did_ftplugin = 1

vim.bo.commentstring = "# %s"
vim.bo.comments = "b:##,fb:#"
vim.opt_local.formatoptions:remove({ "t", "r", "o" })
vim.opt_local.formatoptions:append("c")
vim.bo.expandtab = true
vim.bo.shiftwidth = 4
vim.bo.softtabstop = -1
vim.b.undo_ftplugin =
  "setlocal commentstring< comments< formatoptions< expandtab< shiftwidth< softtabstop<"
