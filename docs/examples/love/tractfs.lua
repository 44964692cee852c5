-- libtractfs for LuaJIT and LÖVE. Copy this file into your game; tractfs.h describes each call.
--
-- tractfs_put(game, ...) is game:put(...), bytes are strings, and structs and lists are tables. A
-- call gives its result or true; or else nil, a message and a code such as tractfs.NOT_FOUND.
-- Storage of your own and warnings are left out, since other threads cannot call into Lua.
local ffi = require "ffi"

ffi.cdef [[
typedef struct tractfs_store tractfs_store;
typedef struct tractfs_game tractfs_game;
typedef struct tractfs_list tractfs_list;
typedef struct {
    const char *name, *title; uint64_t size, version; int64_t time; uint64_t play_time, flags;
} tractfs_item;
typedef struct { size_t struct_size; uint64_t flags, cache_size; } tractfs_options;
typedef struct {
    size_t struct_size; const char *title; uint64_t play_time;
    const void *picture; size_t picture_size; const void *extra; size_t extra_size; uint64_t ring;
} tractfs_slot_info;
typedef struct {
    size_t struct_size; void *context;
    void (*load)(void *, const char *, const void *, size_t);
    void (*evict)(void *, const char *, int);
    uint64_t flags, capacity; double linger;
} tractfs_streaming;
typedef struct {
    size_t struct_size; const char *directory, *machine; uint64_t max_bytes, max_files;
} tractfs_cloud;

const char *tractfs_message(void);
const char *tractfs_version(void);
void tractfs_free(void *);
size_t tractfs_list_count(const tractfs_list *);
const tractfs_item *tractfs_list_item(const tractfs_list *, size_t);
int tractfs_open(const char *, const tractfs_options *, tractfs_store **);
int tractfs_close(tractfs_store *);
int tractfs_upkeep(tractfs_store *, uint32_t);
int tractfs_open_game(tractfs_store *, const char *, tractfs_game **);
int tractfs_list_games(tractfs_store *, tractfs_list **);
int tractfs_new_game(tractfs_game *, tractfs_game *, const char *);
int tractfs_fork(tractfs_game *, const char *, tractfs_game *);
int tractfs_rename_game(tractfs_game *, tractfs_game *);
int tractfs_delete_game(tractfs_game *);
int tractfs_put(tractfs_game *, const char *, const void *, size_t);
uint64_t tractfs_epoch(tractfs_game *);
int tractfs_put_in(tractfs_game *, uint64_t, const char *, const void *, size_t);
int tractfs_get(tractfs_game *, const char *, void **, size_t *);
int tractfs_read(tractfs_game *, const char *, uint64_t, void *, size_t, size_t *);
int tractfs_stat(tractfs_game *, const char *, uint64_t *, uint64_t *);
int tractfs_remove(tractfs_game *, const char *);
int tractfs_list_areas(tractfs_game *, const char *, tractfs_list **);
int tractfs_save(tractfs_game *, const char *, const tractfs_slot_info *);
int tractfs_save_async(tractfs_game *, const char *, const tractfs_slot_info *, uint64_t *);
int tractfs_wait(tractfs_game *, uint64_t, uint32_t);
int tractfs_load(tractfs_game *, const char *);
int tractfs_discard(tractfs_game *);
int tractfs_list_slots(tractfs_game *, tractfs_list **);
int tractfs_slot_picture(tractfs_game *, const char *, void **, size_t *);
int tractfs_slot_extra(tractfs_game *, const char *, void **, size_t *);
int tractfs_rename_slot(tractfs_game *, const char *, const char *);
int tractfs_delete_slot(tractfs_game *, const char *);
int tractfs_set_streaming(tractfs_game *, const tractfs_streaming *);
int tractfs_stream(tractfs_game *, const char *, uint32_t);
int tractfs_set_neighbours(tractfs_game *, const char *, const char *);
int tractfs_interest(tractfs_game *, const char *, double *, double *, double *);
int tractfs_export(tractfs_game *, const char *, const char *);
int tractfs_import(tractfs_game *, const char *, const char *);
int tractfs_sync(tractfs_store *, const tractfs_cloud *, tractfs_list **);
int tractfs_resolve(tractfs_game *, int);
]]
local C = ffi.load("tractfs")

local tractfs = {
    NOT_FOUND = 1, EXISTS = 2, INVALID = 3, FULL = 4, BUSY = 5, DAMAGED = 6, IO = 7, NO_MEMORY = 8,
    READ_ONLY = 9, TOO_NEW = 10, STALE = 11, PENDING = 12, OVER_QUOTA = 13,
    IS_PREV = 1, IS_IN_RING = 2, HAS_PICTURE = 4, IS_DAMAGED = 8,
    OPEN_READ_ONLY = 1, OPEN_EXISTING = 2, UPKEEP_BY_CALLS = 4, NO_UNDELETE = 8,
    STREAM_MISSING = 1, KEEP_HERE = 1, KEEP_THERE = 2,
    FOREVER = 0xffffffff, QUICKSAVE = "Quicksave", VERSION = ffi.string(C.tractfs_version()),
}
local Store, Game = {}, {}

local function result(code, ...)
    if code ~= 0 then return nil, ffi.string(C.tractfs_message()), code end
    if select("#", ...) == 0 then return true end
    return ...
end

-- A struct points into its fields' strings, which must not be collected before it is.
local fields_of = setmetatable({}, {__mode = "k"})

local function struct(name, fields)
    local made = ffi.new(name)
    fields_of[made] = fields
    for key, value in pairs(fields or {}) do made[key] = value end
    made.struct_size = ffi.sizeof(made)
    return made
end

local function get_bytes(call, game, name)
    local data, size = ffi.new("void *[1]"), ffi.new("size_t[1]")
    local code = call(game.handle, name, data, size)
    local bytes = size[0] > 0 and ffi.string(data[0], size[0]) or ""
    C.tractfs_free(data[0])
    return result(code, bytes)
end

-- `call` gets the place for the list.
local function get_list(call)
    local list, items = ffi.new("tractfs_list *[1]"), {}
    local code = call(list)
    if code ~= 0 then return result(code) end
    for i = 1, tonumber(C.tractfs_list_count(list[0])) do
        local item = C.tractfs_list_item(list[0], i - 1)
        items[i] = {name = ffi.string(item.name), title = ffi.string(item.title)}
        for _, key in ipairs {"size", "version", "time", "play_time", "flags"} do
            items[i][key] = tonumber(item[key])
        end
    end
    C.tractfs_free(list[0])
    return items
end

-- Stores

function tractfs.open(path, options)
    local handle = ffi.new("tractfs_store *[1]")
    local code = C.tractfs_open(path, struct("tractfs_options", options), handle)
    if code ~= 0 then return result(code) end
    local store = setmetatable({handle = handle[0], games = {}}, {__index = Store})
    -- If the game forgets to close it, its threads must still end before Lua unloads the library.
    store.guard = newproxy(true)
    getmetatable(store.guard).__gc = function() store:close() end
    return store
end

local callbacks_under_way = 0

function Store:close()
    local code = C.tractfs_close(self.handle)
    if callbacks_under_way == 0 then -- or else it was refused
        self.handle = nil
        for _, game in pairs(self.games) do game.handle = nil end
    end
    return result(code)
end

function Store:open_game(name)
    local handle = ffi.new("tractfs_game *[1]")
    local code = C.tractfs_open_game(self.handle, name, handle)
    if code ~= 0 then return result(code) end
    self.games[name] = self.games[name]
        or setmetatable({handle = handle[0], store = self}, {__index = Game})
    return self.games[name]
end

function Store:upkeep(microseconds) return result(C.tractfs_upkeep(self.handle, microseconds)) end

function Store:list_games()
    return get_list(function(list) return C.tractfs_list_games(self.handle, list) end)
end

function Store:sync(cloud)
    return get_list(function(list)
        return C.tractfs_sync(self.handle, struct("tractfs_cloud", cloud), list)
    end)
end

-- Games, areas and slots

function Game:new_game(pristine, slot)
    return result(C.tractfs_new_game(self.handle, pristine and pristine.handle, slot))
end

function Game:fork(slot, copy) return result(C.tractfs_fork(self.handle, slot, copy.handle)) end
function Game:rename_game(to) return result(C.tractfs_rename_game(self.handle, to.handle)) end
function Game:delete_game() return result(C.tractfs_delete_game(self.handle)) end
function Game:remove(area) return result(C.tractfs_remove(self.handle, area)) end
function Game:load(slot) return result(C.tractfs_load(self.handle, slot)) end
function Game:discard() return result(C.tractfs_discard(self.handle)) end
function Game:rename_slot(slot, to) return result(C.tractfs_rename_slot(self.handle, slot, to)) end
function Game:delete_slot(slot) return result(C.tractfs_delete_slot(self.handle, slot)) end
function Game:export(slot, path) return result(C.tractfs_export(self.handle, slot, path)) end
function Game:import(path, slot) return result(C.tractfs_import(self.handle, path, slot)) end
function Game:resolve(side) return result(C.tractfs_resolve(self.handle, side)) end
function Game:epoch() return tonumber(C.tractfs_epoch(self.handle)) end
function Game:put(area, bytes) return result(C.tractfs_put(self.handle, area, bytes, #bytes)) end
function Game:get(area) return get_bytes(C.tractfs_get, self, area) end
function Game:slot_picture(slot) return get_bytes(C.tractfs_slot_picture, self, slot) end
function Game:slot_extra(slot) return get_bytes(C.tractfs_slot_extra, self, slot) end

function Game:put_in(epoch, area, bytes)
    return result(C.tractfs_put_in(self.handle, epoch, area, bytes, #bytes))
end

function Game:read(area, offset, size)
    local buffer, got = ffi.new("char[?]", size), ffi.new("size_t[1]")
    local code = C.tractfs_read(self.handle, area, offset, buffer, size, got)
    return result(code, ffi.string(buffer, got[0]))
end

-- Gives the size and the version.
function Game:stat(area)
    local figures = ffi.new("uint64_t[2]")
    local code = C.tractfs_stat(self.handle, area, figures, figures + 1)
    return result(code, tonumber(figures[0]), tonumber(figures[1]))
end

function Game:list_areas(prefix)
    return get_list(function(list) return C.tractfs_list_areas(self.handle, prefix, list) end)
end

function Game:list_slots()
    return get_list(function(list) return C.tractfs_list_slots(self.handle, list) end)
end

-- From any of title, play_time, picture, extra and ring.
local function slot_info(info)
    local made = struct("tractfs_slot_info", info)
    made.picture_size = #(info and info.picture or "")
    made.extra_size = #(info and info.extra or "")
    return made
end

function Game:save(slot, info) return result(C.tractfs_save(self.handle, slot, slot_info(info))) end

-- Gives a ticket.
function Game:save_async(slot, info)
    local ticket = ffi.new("uint64_t[1]")
    local code = C.tractfs_save_async(self.handle, slot, slot_info(info), ticket)
    return result(code, tonumber(ticket[0]))
end

function Game:wait(ticket, microseconds)
    return result(C.tractfs_wait(self.handle, ticket, microseconds))
end

-- Streaming

-- LuaJIT has few callbacks to give, so these two serve every game. An error must not pass through
-- the library: it is kept, and raised when the library has returned.
local streaming_game, callback_error

local function call_back(name, ...)
    callbacks_under_way = callbacks_under_way + 1
    local callback = streaming_game.streaming[name] or function() end
    local ok, message = xpcall(callback, debug.traceback, ...)
    callbacks_under_way = callbacks_under_way - 1
    if not ok then callback_error = callback_error or message end
end

local on_load = ffi.cast("void (*)(void *, const char *, const void *, size_t)",
    function(_, area, data, size)
        call_back("load", ffi.string(area), data ~= nil and ffi.string(data, size) or nil)
    end)
local on_evict = ffi.cast("void (*)(void *, const char *, int)",
    function(_, area, is_stale) call_back("evict", ffi.string(area), is_stale ~= 0) end)

local function with_callbacks(game, call, ...)
    if callbacks_under_way > 0 then return (call(game.handle, ...)) end -- which refuses
    streaming_game, callback_error = game, nil
    local code = call(game.handle, ...)
    streaming_game = nil
    return code, callback_error
end
jit.off(with_callbacks) -- compiled code cannot be called back

-- Takes load(area, bytes or nil), evict(area, is_stale), flags, capacity and linger; or nil.
function Game:set_streaming(streaming)
    local code, raised = with_callbacks(self, C.tractfs_set_streaming, streaming
        and struct("tractfs_streaming", {load = on_load, evict = on_evict, flags = streaming.flags,
                                         capacity = streaming.capacity, linger = streaming.linger}))
    if code == 0 then self.streaming = streaming end
    if raised then error(raised, 0) end
    return result(code)
end

function Game:stream(player, microseconds)
    local code, raised = with_callbacks(self, C.tractfs_stream, player, microseconds)
    if raised then error(raised, 0) end
    return result(code)
end

-- Takes a table of names, or nil.
function Game:set_neighbours(area, names)
    return result(C.tractfs_set_neighbours(self.handle, area, table.concat(names or {}, "\n")))
end

-- Gives the juice, the engagement and the recency.
function Game:interest(area)
    local figures = ffi.new("double[3]")
    local code = C.tractfs_interest(self.handle, area, figures, figures + 1, figures + 2)
    return result(code, figures[0], figures[1], figures[2])
end

return tractfs
