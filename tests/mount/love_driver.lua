-- Plays the LÖVE example for test_love.py, which appends a require of this file to its main.lua.
-- It presses keys as script.lua says, a tenth of a second to a frame, and draws only when asked.
-- luacheck: globals love
local hud, world = require "hud", require "world"

local driver = {}
local held, is_drawing, drawn

function love.errorhandler(message)
    io.stderr:write(debug.traceback(message), "\n")
    return function() return 1 end
end

love.keyboard.isDown = function(key, other) return key == held or other == held end
love.graphics.isActive = function() return is_drawing end

local start_world = world.start
function world.start(game)
    driver.game = game
    start_world(game)
end

local function record(name)
    local original = love.graphics[name]
    love.graphics[name] = function(text, ...)
        if drawn then table.insert(drawn, text) end
        return original(text, ...)
    end
end
record("print")
record("printf")

function driver.await(condition)
    local deadline = love.timer.getTime() + 60
    while not condition() do
        assert(love.timer.getTime() < deadline, "gave up waiting")
        coroutine.yield(0)
    end
end

function driver.press(...)
    for _, key in ipairs {...} do
        love.event.push("keypressed", key)
        coroutine.yield(0)
    end
end

function driver.rest(seconds)
    for _ = 1, seconds * 10 do coroutine.yield(0.1) end
end

-- Digs away what stands in the way.
function driver.walk(key, tiles)
    local player = world.player
    local axis = (key == "left" or key == "right") and "x" or "y"
    local start = math.floor(player[axis])
    held = key
    while math.abs(math.floor(player[axis]) - start) < tiles do
        local before = player[axis]
        coroutine.yield(0.1)
        if player[axis] == before then driver.press("1") end
    end
    held = nil
end

function driver.await_notice(words)
    driver.await(function() return hud.notice and hud.notice.text:find(words, 1, true) end)
end

-- Writes NAME.png in the working directory. Gives the frame's pixels, and its text.
function driver.look(name)
    local pixels
    is_drawing, drawn = true, {}
    love.graphics.captureScreenshot(function(image) pixels = image end)
    driver.await(function() return pixels end)
    local text = table.concat(drawn, "\n")
    is_drawing, drawn = false, nil
    local file = assert(io.open(name .. ".png", "wb"))
    file:write(pixels:encode("png"):getString())
    file:close()
    return pixels, text
end

-- Whether the screen has exactly this picture somewhere.
function driver.shows(screen, png)
    local picture = love.image.newImageData(love.filesystem.newFileData(png, "picture.png"))
    local width, height = picture:getDimensions()
    local function is_at(left, top)
        for y = 0, height - 1 do
            for x = 0, width - 1 do
                if picture:getPixel(x, y) ~= screen:getPixel(left + x, top + y) then return false end
            end
        end
        return true
    end
    for top = 0, screen:getHeight() - height do
        for left = 0, screen:getWidth() - width do
            if is_at(left, top) then return true end
        end
    end
    return false
end

-- The script's end closes the window.
local script = coroutine.create(function()
    love.filesystem.load("script.lua")(driver)
    love.event.quit()
    driver.await(function() return false end)
end)
local update = love.update

function love.update()
    local ok, seconds = coroutine.resume(script)
    if not ok then error(debug.traceback(script, seconds), 0) end
    update(seconds)
end
