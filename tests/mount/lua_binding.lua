-- Calls all of the Lua binding, for test_love.py, in an empty working directory.
local tractfs = require "tractfs"

local function fails(code, words, result, message, given)
    assert(result == nil and given == code and message:find(words, 1, true), message)
end

local function names(items)
    local found = {}
    for i, item in ipairs(items) do found[i] = item.name end
    return table.concat(found, ",")
end

fails(tractfs.NOT_FOUND, "no store", tractfs.open("store", {flags = tractfs.OPEN_EXISTING}))
local store = assert(tractfs.open("store", {cache_size = 2 ^ 20}))
local game, copy = assert(store:open_game("game")), assert(store:open_game("copy"))

assert(game:put("a/0_0", "one\0two") and game:put_in(game:epoch(), "empty", ""))
assert(game:get("a/0_0") == "one\0two" and game:get("empty") == "")
assert(game:read("a/0_0", 4, 100) == "two" and select(2, game:stat("a/0_0")) == 1)
assert(names(game:list_areas()) == "a/0_0,empty" and game:list_areas("a/")[1].size == 7)
assert(game:remove("empty"))
fails(tractfs.NOT_FOUND, "no area 'empty'", game:get("empty"))

assert(game:save("first"))
local info = {title = "Tïtle", play_time = 61, picture = "p\0ng", extra = "more", ring = 2}
assert(game:wait(assert(game:save_async("auto", info)), tractfs.FOREVER))
local slot = game:list_slots()[1]
assert(slot.name == "auto 1" and slot.title == info.title and slot.play_time == 61)
assert(slot.flags == tractfs.IS_PREV + tractfs.IS_IN_RING + tractfs.HAS_PICTURE)
assert(game:slot_picture("auto 1") == info.picture and game:slot_extra("auto 1") == info.extra)
assert(game:slot_picture("first") == "" and game:rename_slot("auto 1", "kept"))
assert(game:fork("kept", copy) and copy:rename_game(store:open_game("moved")))
assert(names(store:list_games()) == "game,moved" and store:open_game("moved"):delete_game())
assert(copy:new_game(game, "first") and copy:get("a/0_0") == "one\0two")
assert(game:load("first") and game:delete_slot("kept") and store:upkeep(tractfs.FOREVER))

local there = assert(tractfs.open("there"))
local twin = assert(there:open_game("game"))
assert(game:export("first", "report") and copy:import("report", "sent"))
assert(names(copy:list_slots()) == "sent")
assert(#store:sync {directory = "cloud", machine = "desk", max_files = 1000} == 0)
assert(#there:sync {directory = "cloud"} == 0 and twin:get("a/0_0") == "one\0two")
assert(game:put("b", "here") and game:save("here") and twin:put("b", "there") and twin:save("there"))
assert(store:sync {directory = "cloud", machine = "desk"})
assert(names(there:sync {directory = "cloud"}) == "game" and twin:resolve(tractfs.KEEP_THERE))
assert(twin:get("b") == "here" and there:close())

-- Enough calls for LuaJIT to compile the loop, first with no callback and then with many.
local loaded, stale = {}, 0
assert(game:load("first") and game:set_neighbours("a/0_0", {"cave", "../inn"}))
assert(game:set_streaming {
    flags = tractfs.STREAM_MISSING,
    load = function(area, bytes)
        assert(area ~= "trap", "a trap")
        loaded[area] = bytes or false
        fails(tractfs.INVALID, "callback", game:stream(area, 0))
        fails(tractfs.INVALID, "callback", store:close())
    end,
    evict = function(area, is_stale)
        loaded[area], stale = nil, stale + (is_stale and 1 or 0)
    end,
})
for i = 1, 1200 do
    assert(game:stream(i <= 1000 and "a/0_0" or i .. "_0", tractfs.FOREVER))
    assert(i > 1000 or loaded["a/0_0"] == "one\0two" and loaded.inn == false)
end
assert(game:interest("1200_0") == 120 and select(2, game:interest("a/0_0")) > 0 and stale == 0)
local ok, message = pcall(game.stream, game, "trap", 0)
assert(not ok and message:find("a trap"))
assert(game:discard() and game:set_streaming(nil) and stale > 0 and next(loaded) == nil)

assert(store:close() and store:close())
fails(tractfs.INVALID, "NULL", game:get("a/0_0"))
-- This one is left for Lua to close.
assert(assert(tractfs.open("store")):open_game("game"):save_async("last"))
