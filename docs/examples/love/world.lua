-- The world: areas of 16 by 16 tiles, named land/X_Y, which the library loads and evicts around the
-- player. An area is a character for each tile, and is stored only once it has been changed.
local tractfs = require "tractfs"
local hud = require "hud"

local SIDE = 16
local SOLID = {T = true, R = true, H = true}
-- ~ sea   - shallows   . sand   , grass   * flowers   T tree   R rock   H house   = bridge
local TOOLS = {
    dig = {T = ",", R = ",", H = ",", ["*"] = ",", [","] = ".", ["."] = "-", ["="] = "-"},
    plant = {["."] = ",", [","] = "*", ["*"] = "T"},
    build = {[","] = "H", ["*"] = "H", ["-"] = "=", ["~"] = "="},
}

local world = {areas = {}}
local game

local function natural_tile(x, y)
    local noise = love.math.noise
    local height = 0.75 * noise(x / 29 + 0.3, y / 29 + 7.6) + 0.25 * noise(x / 9, y / 9)
    height = math.max(height, 0.7 - math.sqrt(x * x + y * y) / 30) -- the start is on land
    if height < 0.28 then return "~" elseif height < 0.37 then return "-" end
    if height < 0.45 then return "." end
    local chance = noise(x * 7.31, y * 5.77)
    if math.abs(x) + math.abs(y) < 3 then return "," end
    if chance > 1.45 - noise(x / 13 + 50, y / 13) then return "T" end
    return chance < 0.05 and "R" or chance < 0.17 and "*" or ","
end

local function generate(name)
    local left, top = name:match("(-?%d+)_(-?%d+)")
    local tiles = {}
    for i = 0, SIDE * SIDE - 1 do
        tiles[i + 1] = natural_tile(left * SIDE + i % SIDE, top * SIDE + math.floor(i / SIDE))
    end
    return table.concat(tiles)
end

-- Gives the name of the area, and the tile's place in it.
local function locate(x, y)
    x, y = math.floor(x), math.floor(y)
    return ("land/%d_%d"):format(math.floor(x / SIDE), math.floor(y / SIDE)),
        y % SIDE * SIDE + x % SIDE + 1
end

local function put(name, area)
    if not area.is_changed then return true end
    local ok, message = game:put(name, area.tiles)
    area.is_changed = not ok
    return ok, message
end

local function load(name, bytes)
    world.areas[name] = world.areas[name] or {tiles = bytes or generate(name)}
end

-- An area that cannot be put, as on a full disk, is kept for the next save to try again.
local function evict(name, is_stale)
    if is_stale or hud.check(put(name, world.areas[name])) then world.areas[name] = nil end
end

function world.start(opened)
    game = opened
    assert(game:set_streaming {load = load, evict = evict, flags = tractfs.STREAM_MISSING,
                               linger = 2})
    world.enter()
end

-- Call it after a load, which has replaced every area.
function world.enter()
    local text, message, code = game:get("player")
    if code ~= tractfs.NOT_FOUND then hud.check(text, message) end
    local x, y, time = (text or "0.5 0.5 0"):match("(%S+) (%S+) (%S+)")
    world.player = {x = tonumber(x), y = tonumber(y), time = tonumber(time), dx = 0, dy = 1}
    world.areas = {}
    world.stream(tractfs.FOREVER)
end

function world.stream(microseconds)
    local ok, message, code = game:stream(locate(world.player.x, world.player.y), microseconds)
    if code ~= tractfs.PENDING then hud.check(ok, message) end
end

-- A save has only what has been put, so this comes before each.
function world.put_changes()
    for name, area in pairs(world.areas) do
        local ok, message = put(name, area)
        if not ok then return nil, message end
    end
    local player = world.player
    return game:put("player", ("%.17g %.17g %.1f"):format(player.x, player.y, player.time))
end

-- Nil where no area is loaded.
function world.tile(x, y)
    local name, at = locate(x, y)
    return world.areas[name] and world.areas[name].tiles:sub(at, at)
end

function world.place()
    local x, y = math.floor(world.player.x), math.floor(world.player.y)
    return ("%d %s, %d %s"):format(math.abs(x), x < 0 and "west" or "east",
                                   math.abs(y), y < 0 and "north" or "south")
end

function world.walk(dx, dy, seconds)
    local player = world.player
    player.time = player.time + seconds
    if dx == 0 and dy == 0 then return end
    player.dx, player.dy = dx, dx == 0 and dy or 0
    local is_wet = (world.tile(player.x, player.y) or ""):find("[~-]")
    local step = (is_wet and 3 or 6) * seconds / math.sqrt(dx * dx + dy * dy)
    local function is_free(x, y) return world.tile(x, y) and not SOLID[world.tile(x, y)] end
    if is_free(player.x + dx * step, player.y) then player.x = player.x + dx * step end
    if is_free(player.x, player.y + dy * step) then player.y = player.y + dy * step end
end

-- On the tile that the player faces.
function world.use(tool)
    local x, y = world.player.x + world.player.dx, world.player.y + world.player.dy
    local tile = TOOLS[tool][world.tile(x, y)]
    if not tile then return end
    local name, at = locate(x, y)
    local area = world.areas[name]
    area.tiles = area.tiles:sub(1, at - 1) .. tile .. area.tiles:sub(at + 1)
    area.is_changed = true
end

return world
