-- Text on the screen: the keys, the player's place, and notices of what worked and what failed.
local g = love.graphics

local hud = {small = g.newFont(12), medium = g.newFont(15), large = g.newFont(26)}

function hud.colour(rgb, alpha)
    g.setColor(bit.rshift(rgb, 16) / 255, bit.rshift(rgb, 8) % 256 / 255, rgb % 256 / 255, alpha)
end

-- Good news does not hide an error.
function hud.say(text)
    if not (hud.notice and hud.notice.is_error) then hud.notice = {text = text, seconds = 2} end
end

-- Passes on a call's result, and shows its message if it failed.
function hud.check(result, message)
    if not result then hud.notice = {text = message, seconds = 6, is_error = true} end
    return result
end

function hud.update(seconds)
    if not hud.notice then return end
    hud.notice.seconds = hud.notice.seconds - seconds
    if hud.notice.seconds <= 0 then hud.notice = nil end
end

-- `across` is 0 for the left edge, and 0.5 for the middle.
local function plate(text, across, rgb)
    local width, lines = hud.medium:getWrap(text, 600)
    local x = 12 + math.floor((g.getWidth() - width - 48) * across)
    hud.colour(rgb, 0.9)
    g.rectangle("fill", x, 12, width + 24, #lines * hud.medium:getHeight() + 14, 8)
    hud.colour(0xffffff)
    g.printf(text, hud.medium, x + 12, 19, 600)
end

function hud.label(text)
    plate(text, 0, 0x24323f)
end

function hud.draw_notice()
    if hud.notice then plate(hud.notice.text, 0.5, hud.notice.is_error and 0xb23a3a or 0x24323f) end
end

function hud.bar(text)
    hud.colour(0x101820, 0.8)
    g.rectangle("fill", 0, g.getHeight() - 30, g.getWidth(), 30)
    hud.colour(0xe6eef4)
    g.printf(text, hud.small, 0, g.getHeight() - 22, g.getWidth(), "center")
end

return hud
