-- Draws a model's summary as folds, with the total first and the figures before the names.
local view = require("shapescript.view")

local M = {}

--- Each branch's depth and row, with its last row, in order.
local function flattened(branch, depth, rows)
  local row = { branch = branch, depth = depth }
  table.insert(rows, row)
  for _, child in ipairs(branch.children) do
    flattened(child, depth + 1, rows)
  end
  row.last = #rows
  return rows
end

function M.fill(buffer, summary)
  local rows = flattened(summary.tree, 0, {})
  local layout = "%" .. math.min(math.max(#summary.tree.parameters, 10), 99) .. "s %10s  %s"
  local lines = { summary.total, "", layout:format("parameters", "memory", "layer") }
  local above = #lines
  for _, row in ipairs(rows) do
    local branch = row.branch
    local layer = ("  "):rep(row.depth) .. vim.trim(branch.label .. "  " .. branch.shape)
    table.insert(lines, layout:format(branch.parameters, branch.memory, layer))
  end
  -- Filling it again would lose the folds that the user has opened.
  if vim.deep_equal(lines, vim.api.nvim_buf_get_lines(buffer, 0, -1, false)) then
    return
  end
  view.fill(buffer, table.concat(lines, "\n"))
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    vim.api.nvim_win_call(window, function()
      vim.cmd("setlocal foldmethod=manual foldenable foldtext= nowrap | normal! zE")
      for first, row in ipairs(rows) do
        if row.last > first then
          vim.cmd(("%d,%dfold"):format(above + first, above + row.last))
          if row.branch.open or first == 1 then
            vim.cmd(("%dfoldopen"):format(above + first))
          end
        end
      end
    end)
  end
end

return M
