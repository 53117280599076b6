-- The configuration of the language server. Change it with `vim.lsp.config("shapescript", ...)`.

---@type vim.lsp.Config
return {
  cmd = { require("shapescript.server").default_program(), "--stdio" },
  filetypes = { "shapescript" },
  -- Without a root, the server would not see the files that import this one.
  root_dir = function(buffer, start)
    local file = vim.api.nvim_buf_get_name(buffer)
    if file ~= "" then
      start(
        vim.fs.root(file, "pyproject.toml") or vim.fs.root(file, ".git") or vim.fs.dirname(file)
      )
    end
  end,
  capabilities = {
    workspace = {
      didChangeWatchedFiles = {
        -- On Linux, Neovim's own watcher walks every folder first, which a `.venv` makes slow.
        dynamicRegistration = vim.fn.has("linux") == 0 or vim.fn.executable("inotifywait") == 1,
      },
    },
  },
  settings = { shapescript = { inlayHints = { assignments = true, pipelines = true } } },
  before_init = function(params, config)
    local commands = { commands = { "shapescript.rename" } }
    params.initializationOptions = vim.tbl_extend("force", config.settings.shapescript, commands)
    -- Neovim pulls only for the buffer being edited, which would leave those that import it stale.
    params.capabilities.textDocument.diagnostic = nil
  end,
  on_attach = function(_, buffer)
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end,
  handlers = {
    ["$/shapescript/filesChanged"] = function()
      require("shapescript.view").refresh_all()
    end,
  },
  commands = {
    ["shapescript.showSummary"] = function(lens)
      local uri, call = unpack(lens.arguments)
      require("shapescript.commands").summary(vim.uri_to_bufnr(uri), { call }, true)
    end,
    ["shapescript.runFile"] = function(lens)
      require("shapescript.commands").ask_and_run(vim.uri_to_bufnr(lens.arguments[1]))
    end,
    ["shapescript.rename"] = function(command, context)
      local uri, position = unpack(command.arguments)
      local place = { uri = uri, range = { start = position, ["end"] = position } }
      vim.lsp.util.show_document(place, vim.lsp.get_client_by_id(context.client_id).offset_encoding)
      vim.lsp.buf.rename()
    end,
  },
}
