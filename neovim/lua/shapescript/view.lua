-- Read-only buffers beside the source.
local server = require("shapescript.server")

local M = {}

--- The view with this name, made and shown as needed. The cursor stays where it is.
function M.open(name, filetype)
  name = "shapescript://" .. name
  local view = vim.iter(vim.api.nvim_list_bufs()):find(function(buffer)
    return vim.api.nvim_buf_get_name(buffer) == name
  end)
  if not view then
    view = vim.api.nvim_create_buf(false, true)
    vim.api.nvim_buf_set_name(view, name)
    vim.bo[view].bufhidden = "wipe"
    vim.bo[view].modifiable = false
    vim.bo[view].filetype = filetype
  end
  if vim.fn.bufwinid(view) == -1 then
    vim.api.nvim_open_win(view, false, { split = "right" })
  end
  return view
end

function M.fill(view, text)
  vim.bo[view].modifiable = true
  vim.api.nvim_buf_set_lines(view, 0, -1, false, vim.split(text, "\n", { trimempty = true }))
  vim.bo[view].modifiable = false
end

--- Fills the view now and after each edit. `fetch` passes its callback a text, or nil and a reason.
--- Code is broken most of the time while one types, so the last good text is kept.
function M.follow(view, source, fetch)
  local last_good
  local function receive(text, reason)
    if not vim.api.nvim_buf_is_valid(view) then
      return
    end
    if text then
      last_good = text
      return M.fill(view, text)
    end
    local notice = ("# %s: %s"):format(last_good and "Out of date" or "Not available", reason)
    M.fill(view, notice:gsub("\n", "\n# ") .. "\n" .. (last_good or ""))
  end

  -- New diagnostics also tell of an imported file that changed on the disk.
  vim.api.nvim_create_autocmd({ "LspNotify", "DiagnosticChanged" }, {
    group = vim.api.nvim_create_augroup("shapescript.view." .. view, {}),
    callback = function(event)
      if not vim.api.nvim_buf_is_valid(view) then
        return vim.api.nvim_del_augroup_by_id(event.group)
      end
      vim.schedule(function()
        if server.client(source) and server.client(event.buf) then
          fetch(receive)
        end
      end)
    end,
  })
  fetch(receive)
end

return M
