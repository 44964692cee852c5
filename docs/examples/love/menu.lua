-- The load menu. It shows each slot's picture, title and play time without loading any.
local hud, saves = require "hud", require "saves"

local g = love.graphics
local COLUMNS, PAGE = 3, 6
local MOVES = {left = -1, right = 1, up = -COLUMNS, down = COLUMNS}

local menu = {is_open = false}
local game, chosen

function menu.open(opened)
    game, chosen = opened, 1
    menu.slots = hud.check(game:list_slots())
    menu.is_open = menu.slots ~= nil
end

-- Reads it when it is first shown. False if the slot has none.
local function picture_of(slot)
    if slot.picture == nil then
        local bytes = hud.check(game:slot_picture(slot.name)) or ""
        local ok, image = pcall(g.newImage, love.filesystem.newFileData(bytes, "picture.png"))
        slot.picture = ok and image
    end
    return slot.picture
end

function menu.keypressed(key)
    local slot = menu.slots[chosen]
    if MOVES[key] then
        chosen = math.max(1, math.min(#menu.slots, chosen + MOVES[key]))
    elseif key == "return" and slot then
        menu.is_open = not saves.load(slot.name)
    elseif key == "delete" and slot then
        hud.check(game:delete_slot(slot.name))
        menu.open(game)
    elseif key == "n" then
        menu.is_open = not saves.load(nil)
    elseif key == "escape" then
        menu.is_open = false
    end
end

local function draw_slot(slot, x, y, is_chosen)
    if is_chosen then
        hud.colour(0xffd166)
        g.rectangle("fill", x - 3, y - 3, 294, 238, 11)
    end
    hud.colour(0x24323f)
    g.rectangle("fill", x, y, 288, 232, 8)
    hud.colour(0xffffff)
    if picture_of(slot) then g.draw(slot.picture, x + 8, y + 8) end
    g.print(slot.name, hud.medium, x + 10, y + 185)
    g.printf(("%d:%02d played"):format(slot.play_time / 60, slot.play_time % 60), hud.small,
             x, y + 188, 278, "right")
    hud.colour(0xa9bccb)
    g.print(slot.title, hud.small, x + 10, y + 208)
    g.printf(os.date("%d %b, %H:%M", slot.time), hud.small, x, y + 208, 278, "right")
end

function menu.draw()
    hud.colour(0x0e1a28, 0.92)
    g.rectangle("fill", 0, 0, g.getDimensions())
    hud.colour(0xffffff)
    g.print("Load a game", hud.large, 32, 22)
    g.printf(#menu.slots == 0 and "Nothing is saved yet" or chosen .. " of " .. #menu.slots,
             hud.medium, 0, 32, 928, "right")
    local first = chosen - (chosen - 1) % PAGE
    for i = first, math.min(#menu.slots, first + PAGE - 1) do
        local column, row = (i - first) % COLUMNS, math.floor((i - first) / COLUMNS)
        draw_slot(menu.slots[i], 32 + column * 304, 72 + row * 246, i == chosen)
    end
    hud.bar("Arrows choose    Enter load    Del remove    N new game    Esc back")
end

return menu
