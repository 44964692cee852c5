-- Drawing the world, from plain shapes. Nothing here is about saving.
local colour = require("hud").colour

local g = love.graphics
local TILE = 32
-- The ground is laid in layers, each on the tiles that match its pattern, and a margin around.
local LAYERS = {
    {"[^~]", 0x5fb4d0, 5}, {"[^~=-]", 0xb9e2e4, 10}, {"[^~=-]", 0xecdca6, 7},
    {"[,*TRH]", 0x86bf62, 4},
}

local scenery = {}

local function oval(rgb, x, y, width, height, alpha)
    colour(rgb, alpha)
    g.ellipse("fill", x, y, width, height or width, 16)
end

local function box(rgb, ...)
    colour(rgb)
    g.rectangle("fill", ...)
end

-- Each draws about the middle of its tile. `variety` is from 0 to 1.
local things = {
    ["~"] = function(variety)
        if variety > 0.85 then box(0x62a9cf, -8, 0, 14, 2, 1) end
    end,
    [","] = function(variety)
        if variety < 0.7 then return end
        for i = -1, 1 do box(0x6fab52, i * 4, math.abs(i) * 2, 2, 6 - math.abs(i) * 2) end
    end,
    ["*"] = function(variety)
        for i = 0, 2 do
            local angle = i * 2.1 + variety * 20
            local x, y = 8 * math.cos(angle), 8 * math.sin(angle)
            oval(variety > 0.5 and 0xfff8ec or 0xf4a6c0, x, y, 3.5)
            oval(0xf2b632, x, y, 1.4)
        end
    end,
    T = function(variety)
        oval(0x000000, 2, 11, 13, 5, 0.16)
        box(0x7a5538, -3, 0, 6, 12, 2)
        oval(variety > 0.85 and 0xd08a3c or 0x3a8049, 0, -8, 14 + variety * 3)
        oval(variety > 0.85 and 0xe6a951 or 0x4f9a55, -3, -12, 9 + variety * 2)
    end,
    R = function()
        oval(0x000000, 2, 8, 12, 4, 0.16)
        oval(0x8a949c, 0, 2, 11, 8)
        oval(0xadb6bc, -2, 0, 7, 4.5)
    end,
    H = function()
        oval(0x000000, 2, 13, 17, 4, 0.16)
        box(0xf7ecd7, -13, -6, 26, 20)
        box(0x7a5538, -8, 2, 7, 12)
        box(0x5fb4d0, 3, 1, 6, 6)
        colour(0xc8553d)
        g.polygon("fill", -17, -4, -10, -19, 10, -19, 17, -4)
    end,
    ["="] = function()
        for i = 0, 3 do box(0xb08355, i * 8 - 16, -14, 7, 28, 1) end
    end,
}

local function draw_player(player)
    oval(0x000000, 0, 5, 9, 4, 0.2)
    box(0x35509a, -7, -10, 14, 15, 5)
    oval(0xf6cfa8, 0, -14, 7)
    oval(0xe9b949, 0, -19, 11, 3.5)
    oval(0xe9b949, 0, -22, 6, 4)
    if player.dy < 0 then return end
    for side = -1, 1, 2 do oval(0x2b2b33, side * 2.5 + player.dx * 2.5, -13, 1.1) end
end

local function draw_at(x, y, draw, argument)
    g.push()
    g.translate(x * TILE, y * TILE)
    draw(argument)
    g.pop()
end

-- With the player in the middle of a view of that size.
function scenery.draw(world, width, height, has_cursor)
    local player = world.player
    local function each_tile(visit)
        local across, down = width / 2 / TILE + 1, height / 2 / TILE + 1
        for y = math.floor(player.y - down), player.y + down do
            for x = math.floor(player.x - across), player.x + across do
                visit(world.tile(x, y) or "~", x, y)
            end
        end
    end
    box(0x4796c2, 0, 0, width, height)
    g.push()
    g.translate(math.floor(width / 2 - player.x * TILE), math.floor(height / 2 - player.y * TILE))
    for _, layer in ipairs(LAYERS) do
        local pattern, rgb, margin = unpack(layer)
        each_tile(function(tile, x, y)
            if not tile:find(pattern) then return end
            local side = TILE + 2 * margin
            box(rgb, x * TILE - margin, y * TILE - margin, side, side, margin + 3, margin + 3, 5)
        end)
    end
    each_tile(function(tile, x, y)
        local variety = love.math.noise(x * 3.7, y * 9.1)
        if things[tile] then draw_at(x + 0.5, y + 0.5, things[tile], variety) end
    end)
    if has_cursor then
        colour(0xffffff, 0.7)
        g.rectangle("line", math.floor(player.x + player.dx) * TILE,
                    math.floor(player.y + player.dy) * TILE, TILE, TILE, 6)
    end
    draw_at(player.x, player.y, draw_player, player)
    g.pop()
end

return scenery
