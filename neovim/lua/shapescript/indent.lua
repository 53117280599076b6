-- Works out a line's indentation from the statements above it.
local M = {}

local ENDS_BLOCK = { ["return"] = true, pass = true, ["break"] = true, continue = true }

local function first_word(line)
  return line:match("^%s*([%w_]+)")
end

--- The line without its comment and with its strings blanked, and the quote that it leaves open.
local function code_of(line, quote)
  local code, at = "", 1
  while at <= #line do
    local rest = line:sub(at)
    local step = 1
    if quote then
      if vim.startswith(rest, quote) then
        step, quote = #quote, nil
      elseif rest:find("^\\") then
        step = 2
      end
      code = code .. ("_"):rep(step)
    elseif rest:find("^#") then
      break
    else
      quote = rest:match('^"""') or rest:match("^'''") or rest:match("^[\"']")
      step = quote and #quote or 1
      code = code .. (quote and ("_"):rep(step) or rest:sub(1, 1))
    end
    at = at + step
  end
  return code:gsub("%s+$", ""), quote and #quote == 3 and quote or nil
end

--- Reads from the last function down to `last`: its statements, the brackets still open,
--- and a long string still open.
local function read(last)
  local first = last
  while first > 1 and not vim.fn.getline(first):find("^%s*fn%s+%S") do
    first = first - 1
  end
  local statements, brackets, quote = {}, {}, nil
  for row = first, last do
    local continued = quote or #brackets > 0
    local indent = vim.fn.indent(row)
    local code
    code, quote = code_of(vim.fn.getline(row), quote)
    if code ~= "" then
      if #statements == 0 or not (continued or code:find("^%s*|>")) then
        table.insert(statements, { indent = indent, word = first_word(code) })
      end
      statements[#statements].opens_block = code:find(":$") ~= nil
    end
    for column, bracket in code:gmatch("()([][()])") do
      if bracket == ")" or bracket == "]" then
        table.remove(brackets)
      else
        local aligned = vim.fn.strdisplaywidth(vim.fn.getline(row):sub(1, column))
        local inside = column == #code and indent + vim.fn.shiftwidth() or aligned
        table.insert(brackets, { inside = inside, outside = indent })
      end
    end
  end
  return statements, brackets, quote
end

--- The indentation of the `if` that an `else` or `elif` written at `limit` belongs to.
local function matching_if(statements, limit)
  for index = #statements, 1, -1 do
    local statement = statements[index]
    if statement.indent <= limit then
      if statement.word == "if" or statement.word == "elif" then
        return statement.indent
      end
      limit = statement.indent - 1
    end
  end
end

function M.of(row)
  local line, current = vim.fn.getline(row), vim.fn.indent(row)
  local statements, brackets, quote = read(row - 1)
  local previous, bracket = statements[#statements], brackets[#brackets]
  if quote or not previous then
    return current
  elseif bracket and not line:find("^%s*fn%s+%S") then
    return line:find("^%s*[])]") and bracket.outside or bracket.inside
  elseif previous.opens_block or line:find("^%s*|>") then
    return previous.indent + vim.fn.shiftwidth()
  elseif first_word(line) == "else" or first_word(line) == "elif" then
    return matching_if(statements, current) or current
  end
  local deepest =
    math.max(0, previous.indent - (ENDS_BLOCK[previous.word] and vim.fn.shiftwidth() or 0))
  -- Only the writer knows where a block ends, so a line that has text never moves deeper.
  return line:find("%S") and math.min(current, deepest) or deepest
end

return M
