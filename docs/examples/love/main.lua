-- Meadows: an endless world to dig, plant and build in. From the root of tractfs's source:
--
--     make library && LD_LIBRARY_PATH=build love docs/examples/love
--
-- world.lua streams the areas, saves.lua saves and loads, and menu.lua lists the slots.
local tractfs = require "tractfs"
local hud, menu, saves = require "hud", require "menu", require "saves"
local scenery, world = require "scenery", require "world"

local store, game
local discards = false

local keys = {
    ["1"] = function() world.use("dig") end,
    ["2"] = function() world.use("plant") end,
    ["3"] = function() world.use("build") end,
    f5 = function() saves.save(tractfs.QUICKSAVE) end,
    f6 = function() saves.save(os.date("%Y-%m-%d %H:%M:%S")) end,
    f9 = function() saves.load(tractfs.QUICKSAVE) end,
    escape = function() menu.open(game) end,
    f10 = function()
        discards = true
        love.event.quit()
    end,
}

function love.load()
    store = assert(tractfs.open(love.filesystem.getSaveDirectory() .. "/store"))
    game = assert(store:open_game("meadows"))
    world.start(game) -- where the player left off, saved or not
    saves.start(game)
end

local function pressed(key, other)
    return love.keyboard.isDown(key, other) and 1 or 0
end

function love.update(seconds)
    seconds = math.min(seconds, 0.1)
    if not menu.is_open then
        world.walk(pressed("right", "d") - pressed("left", "a"),
                   pressed("down", "s") - pressed("up", "w"), seconds)
        saves.autosave(seconds)
    end
    world.stream(2000)
    saves.poll()
    hud.update(seconds)
end

function love.keypressed(key)
    if menu.is_open then
        menu.keypressed(key)
    elseif keys[key] then
        keys[key]()
    end
end

function love.draw()
    scenery.draw(world, love.graphics.getWidth(), love.graphics.getHeight(), true)
    if menu.is_open then
        menu.draw()
    else
        hud.bar("Arrows walk    1 dig    2 plant    3 build    F5 quicksave    F6 save    "
            .. "F9 quickload    Esc load menu    F10 quit without saving")
        hud.label(world.place())
    end
    hud.draw_notice()
end

function love.quit()
    local ok, message
    if discards then
        ok, message = game:discard()
    else
        ok, message = world.put_changes()
    end
    local closed, why = store:close() -- which waits for the saves that have begun
    if not (ok and closed) then love.window.showMessageBox("Meadows", message or why, "error") end
end
