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

--- For each view that follows its source, the function that fills it again.
local refreshers = {}

function M.refresh_all()
  for view, refresh in pairs(refreshers) do
    if vim.api.nvim_buf_is_valid(view) then
      refresh()
    else
      refreshers[view] = nil
    end
  end
end

--- In the window's bar, which stays in sight however far the view is scrolled.
local function announce(view, notice)
  local bar = notice and "%#WarningMsg#" .. notice:gsub("\n", " "):gsub("%%", "%%%%") .. "%<" or ""
  for _, window in ipairs(vim.fn.win_findbuf(view)) do
    vim.wo[window][0].winbar = bar
  end
end

--- Fills the view now and after each change. `fetch` passes its callback a function that fills a
--- view, or nil and a reason. Code is mostly broken while one types, so the last good text is kept.
function M.follow(view, source, fetch)
  local is_filled = false
  local function receive(fill, reason)
    if not vim.api.nvim_buf_is_valid(view) then
      return
    end
    if fill then
      is_filled = true
      fill(view)
    end
    announce(view, reason and (is_filled and "Out of date: " or "Not available: ") .. reason)
  end

  refreshers[view] = function()
    if server.client(source) then
      fetch(receive)
    end
  end
  vim.api.nvim_create_autocmd("LspNotify", {
    group = vim.api.nvim_create_augroup("shapescript.views", {}),
    callback = function(event)
      if server.client(event.buf) then
        vim.schedule(M.refresh_all)
      end
    end,
  })
  fetch(receive)
end

return M
