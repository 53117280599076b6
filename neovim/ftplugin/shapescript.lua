-- Comments and white space. Enter continues a `##` comment, but not a plain one.
if vim.b.did_ftplugin then
  return
end
vim.b.did_ftplugin = 1

vim.bo.commentstring = "# %s"
vim.bo.comments = "b:##,fb:#"
vim.opt_local.formatoptions:remove("t")
vim.opt_local.formatoptions:append("cr")
vim.bo.expandtab = true
vim.bo.shiftwidth = 4
vim.bo.softtabstop = -1
vim.b.undo_ftplugin =
  "setlocal commentstring< comments< formatoptions< expandtab< shiftwidth< softtabstop<"
