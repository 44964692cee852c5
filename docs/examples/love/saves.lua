-- Saving without a pause in the game, and loading.
local tractfs = require "tractfs"
local hud, scenery, world = require "hud", require "scenery", require "world"

local AUTOSAVE_SECONDS, AUTOSAVES = 60, 3

local saves = {}
local game
local under_way = {} -- the names of the saves that are not durable yet, by ticket
local since_autosave = 0

function saves.start(opened)
    game = opened
end

local function take_picture()
    local canvas = love.graphics.newCanvas(272, 170, {msaa = 4, dpiscale = 1})
    canvas:renderTo(function()
        love.graphics.push()
        love.graphics.scale(0.5)
        scenery.draw(world, 544, 340)
        love.graphics.pop()
    end)
    return canvas:newImageData():encode("png"):getString()
end

function saves.save(slot, ring)
    if not hud.check(world.put_changes()) then return end
    local ticket = hud.check(game:save_async(slot, {
        title = world.place(), play_time = math.floor(world.player.time), picture = take_picture(),
        ring = ring,
    }))
    if ticket then under_way[ticket] = slot end
end

function saves.autosave(seconds)
    since_autosave = since_autosave + seconds
    if since_autosave < AUTOSAVE_SECONDS then return end
    since_autosave = 0
    saves.save("Autosave", AUTOSAVES)
end

-- Tells the player of a save only when it would survive a power cut.
function saves.poll()
    for ticket, slot in pairs(under_way) do
        local ok, message, code = game:wait(ticket, 0)
        if code ~= tractfs.PENDING then
            under_way[ticket] = nil
            if hud.check(ok, message) then hud.say("Saved: " .. slot) end
        end
    end
end

-- With no slot, it begins a new game. Gives whether it could.
function saves.load(slot)
    if slot then
        if not hud.check(game:load(slot)) then return false end
    elseif not hud.check(game:new_game()) then
        return false
    end
    hud.say(slot and "Loaded: " .. slot or "A new game")
    since_autosave = 0
    world.enter()
    return true
end

return saves
