// A small binding of libtractfs for C#, to copy into a project and extend from <tractfs.h>.
// In Unity, put tractfs.dll and the DLLs beside it, or libtractfs.so, in Assets/Plugins.
// It keeps to what IL2CPP can compile: callbacks are static, and find their object by a GCHandle.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;

#if !UNITY_5_3_OR_NEWER
namespace AOT
{
    // Unity supplies this.
    sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) { }
    }
}
#endif

namespace Tractfs
{
    public enum Code
    {
        Ok, NotFound, Exists, Invalid, Full, Busy, Damaged, IO, NoMemory, ReadOnly, TooNew, Stale,
        Pending, OverQuota
    }

    public sealed class TractfsException : Exception
    {
        public readonly Code Code;

        public TractfsException(Code code, string message) : base(message) { Code = code; }
    }

    public sealed class Slot
    {
        public string Name, Title;
        public DateTimeOffset Time;
        public ulong PlayTime;
    }

    public interface IStreamer
    {
        // The data is null for an area that does not exist.
        void Load(string area, byte[] data);
        void Evict(string area, bool isStale);
    }

    public sealed class Store : IDisposable
    {
        IntPtr handle;
        readonly Dictionary<string, Game> games = new Dictionary<string, Game>();

        public Store(string path)
        {
            Native.Check(Native.tractfs_open(Native.Utf8(path), IntPtr.Zero, out handle));
        }

        public Game OpenGame(string name)
        {
            lock (games) {
                if (!games.ContainsKey(name)) {
                    IntPtr game;
                    Native.Check(Native.tractfs_open_game(handle, Native.Utf8(name), out game));
                    games[name] = new Game(game);
                }
                return games[name];
            }
        }

        // Finishes the saves that have begun. No other thread may be using the store.
        public void Dispose()
        {
            Code code = Native.tractfs_close(handle);
            handle = IntPtr.Zero;
            foreach (Game game in games.Values)
                game.Forget();
            games.Clear();
            Native.Check(code);
        }
    }

    public sealed class Game
    {
        public const uint Forever = uint.MaxValue;

        // Static, so that the collector never frees what the library calls.
        static readonly Native.LoadCallback onLoad = OnLoad;
        static readonly Native.EvictCallback onEvict = OnEvict;

        IntPtr handle;
        GCHandle self;
        IStreamer streamer;
        Exception thrownByStreamer;

        internal Game(IntPtr game)
        {
            handle = game;
            self = GCHandle.Alloc(this);
        }

        internal void Forget()
        {
            handle = IntPtr.Zero;
            self.Free();
        }

        public void Put(string area, byte[] data)
        {
            Native.Check(Native.tractfs_put(handle, Native.Utf8(area), data, (UIntPtr)data.Length));
        }

        public byte[] Get(string area)
        {
            IntPtr data;
            UIntPtr size;
            Native.Check(Native.tractfs_get(handle, Native.Utf8(area), out data, out size));
            return Native.Take(data, size);
        }

        // Returns at once, with a ticket for IsDurable.
        public ulong BeginSave(string slot, string title = "", ulong playTime = 0,
                               byte[] picture = null, ulong ring = 0)
        {
            GCHandle pinnedTitle = GCHandle.Alloc(Native.Utf8(title), GCHandleType.Pinned);
            GCHandle pinnedPicture = GCHandle.Alloc(picture ?? new byte[0], GCHandleType.Pinned);
            try {
                var info = new Native.SlotInfo {
                    StructSize = (UIntPtr)Marshal.SizeOf<Native.SlotInfo>(),
                    Title = pinnedTitle.AddrOfPinnedObject(),
                    PlayTime = playTime,
                    Picture = pinnedPicture.AddrOfPinnedObject(),
                    PictureSize = (UIntPtr)(picture == null ? 0 : picture.Length),
                    Ring = ring
                };
                ulong ticket;
                Native.Check(Native.tractfs_save_async(handle, Native.Utf8(slot), ref info, out ticket));
                return ticket;
            } finally {
                pinnedTitle.Free();
                pinnedPicture.Free();
            }
        }

        // Throws if the save failed.
        public bool IsDurable(ulong ticket, uint microseconds = 0)
        {
            return Native.IsDone(Native.tractfs_wait(handle, ticket, microseconds));
        }

        public void Load(string slot)
        {
            Native.Check(Native.tractfs_load(handle, Native.Utf8(slot)));
        }

        // Newest first.
        public List<Slot> Slots()
        {
            IntPtr list, next;
            Native.Check(Native.tractfs_list_slots(handle, out list));
            var slots = new List<Slot>();
            while ((next = Native.tractfs_list_item(list, (UIntPtr)slots.Count)) != IntPtr.Zero) {
                var item = Marshal.PtrToStructure<Native.Item>(next);
                slots.Add(new Slot {
                    Name = Native.Text(item.Name),
                    Title = Native.Text(item.Title),
                    Time = DateTimeOffset.FromUnixTimeSeconds(item.Time),
                    PlayTime = item.PlayTime
                });
            }
            Native.tractfs_free(list);
            return slots;
        }

        public byte[] Picture(string slot)
        {
            IntPtr data;
            UIntPtr size;
            Native.Check(Native.tractfs_slot_picture(handle, Native.Utf8(slot), out data, out size));
            return Native.Take(data, size);
        }

        // First evicts all that the streamer before it holds. Null ends the streaming.
        public void SetStreamer(IStreamer next)
        {
            var streaming = new Native.Streaming {
                StructSize = (UIntPtr)Marshal.SizeOf<Native.Streaming>(),
                Context = GCHandle.ToIntPtr(self),
                Load = Marshal.GetFunctionPointerForDelegate(onLoad),
                Evict = Marshal.GetFunctionPointerForDelegate(onEvict)
            };
            Native.Check(Native.tractfs_set_streaming(handle, next == null ? null : new[] { streaming }));
            streamer = next;
            Rethrow();
        }

        // Call it each frame. False if more is left to load or evict.
        public bool Stream(string player, uint microseconds)
        {
            bool isDone = Native.IsDone(Native.tractfs_stream(handle, Native.Utf8(player), microseconds));
            Rethrow();
            return isDone;
        }

        [AOT.MonoPInvokeCallback(typeof(Native.LoadCallback))]
        static void OnLoad(IntPtr context, IntPtr area, IntPtr data, UIntPtr size)
        {
            Call(context, each => each.Load(Native.Text(area),
                                            data == IntPtr.Zero ? null : Native.Copy(data, size)));
        }

        [AOT.MonoPInvokeCallback(typeof(Native.EvictCallback))]
        static void OnEvict(IntPtr context, IntPtr area, int isStale)
        {
            Call(context, each => each.Evict(Native.Text(area), isStale != 0));
        }

        // An exception must not unwind the library's frames, so it waits until they have returned.
        static void Call(IntPtr context, Action<IStreamer> action)
        {
            var game = (Game)GCHandle.FromIntPtr(context).Target;
            try {
                action(game.streamer);
            } catch (Exception thrown) {
                game.thrownByStreamer = game.thrownByStreamer ?? thrown;
            }
        }

        void Rethrow()
        {
            Exception thrown = thrownByStreamer;
            thrownByStreamer = null;
            if (thrown != null)
                throw new AggregateException(thrown);
        }
    }

    // Text crosses as bytes, since the default marshalling of strings is not UTF-8 on Windows.
    static class Native
    {
        const string Library = "tractfs";

        [StructLayout(LayoutKind.Sequential)]
        public struct Item
        {
            public IntPtr Name, Title;
            public ulong Size, Version;
            public long Time;
            public ulong PlayTime, Flags;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct SlotInfo
        {
            public UIntPtr StructSize;
            public IntPtr Title;
            public ulong PlayTime;
            public IntPtr Picture;
            public UIntPtr PictureSize;
            public IntPtr Extra;
            public UIntPtr ExtraSize;
            public ulong Ring;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Streaming
        {
            public UIntPtr StructSize;
            public IntPtr Context, Load, Evict;
            public ulong Flags, Capacity;
            public double Linger;
        }

        public delegate void LoadCallback(IntPtr context, IntPtr area, IntPtr data, UIntPtr size);
        public delegate void EvictCallback(IntPtr context, IntPtr area, int isStale);

        [DllImport(Library)] public static extern IntPtr tractfs_message();
        [DllImport(Library)] public static extern void tractfs_free(IntPtr memory);
        [DllImport(Library)] public static extern IntPtr tractfs_list_item(IntPtr list, UIntPtr position);
        [DllImport(Library)] public static extern Code tractfs_open(byte[] path, IntPtr options, out IntPtr store);
        [DllImport(Library)] public static extern Code tractfs_close(IntPtr store);
        [DllImport(Library)] public static extern Code tractfs_open_game(IntPtr store, byte[] name, out IntPtr game);
        [DllImport(Library)] public static extern Code tractfs_put(IntPtr game, byte[] area, byte[] data, UIntPtr size);
        [DllImport(Library)] public static extern Code tractfs_get(IntPtr game, byte[] area, out IntPtr data, out UIntPtr size);
        [DllImport(Library)] public static extern Code tractfs_save_async(IntPtr game, byte[] slot, ref SlotInfo info, out ulong ticket);
        [DllImport(Library)] public static extern Code tractfs_wait(IntPtr game, ulong ticket, uint microseconds);
        [DllImport(Library)] public static extern Code tractfs_load(IntPtr game, byte[] slot);
        [DllImport(Library)] public static extern Code tractfs_list_slots(IntPtr game, out IntPtr slots);
        [DllImport(Library)] public static extern Code tractfs_slot_picture(IntPtr game, byte[] slot, out IntPtr data, out UIntPtr size);
        [DllImport(Library)] public static extern Code tractfs_set_streaming(IntPtr game, Streaming[] oneOrNull);
        [DllImport(Library)] public static extern Code tractfs_stream(IntPtr game, byte[] player, uint microseconds);

        public static void Check(Code code)
        {
            if (code != Code.Ok)
                throw new TractfsException(code, Text(tractfs_message()));
        }

        public static bool IsDone(Code code)
        {
            if (code != Code.Pending)
                Check(code);
            return code == Code.Ok;
        }

        public static byte[] Utf8(string text)
        {
            if (text.IndexOf('\0') >= 0)
                throw new ArgumentException("text for tractfs cannot hold a NUL");
            return Encoding.UTF8.GetBytes(text + "\0");
        }

        public static string Text(IntPtr text)
        {
            int length = 0;
            while (Marshal.ReadByte(text, length) != 0)
                length++;
            return Encoding.UTF8.GetString(Copy(text, (UIntPtr)length));
        }

        public static byte[] Copy(IntPtr data, UIntPtr size)
        {
            var bytes = new byte[size.ToUInt32()];
            if (bytes.Length > 0)
                Marshal.Copy(data, bytes, 0, bytes.Length);
            return bytes;
        }

        public static byte[] Take(IntPtr data, UIntPtr size)
        {
            try {
                return Copy(data, size);
            } finally {
                tractfs_free(data);
            }
        }
    }
}
