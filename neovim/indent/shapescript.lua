-- Indents as one types. The rules are in lua/shapescript/indent.lua.
if vim.b.did_indent then
  return
end
vim.b.did_indent = 1

vim.bo.autoindent = true
vim.bo.indentexpr = "v:lua.require'shapescript.indent'.of(v:lnum)"
vim.bo.indentkeys = "!^F,o,O,0),0],0=|>,0=elif ,0=else:"
vim.b.undo_indent = "setlocal autoindent< indentexpr< indentkeys<"
