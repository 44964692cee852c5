// mcs Example.cs Tractfs.cs && mono Example.exe STORE
using System;
using System.Collections.Generic;
using System.Text;
using System.Threading.Tasks;
using Tractfs;

sealed class Example : IStreamer
{
    readonly SortedDictionary<string, string> loaded = new SortedDictionary<string, string>();

    public void Load(string area, byte[] data) { loaded[area] = Encoding.UTF8.GetString(data); }

    public void Evict(string area, bool isStale) { loaded.Remove(area); }

    static void Main(string[] arguments)
    {
        using (var store = new Store(arguments[0])) {
            Game game = store.OpenGame("world");
            Parallel.For(0, 10, x => game.Put($"maps/{x}_0", Encoding.UTF8.GetBytes($"meadow {x}")));

            ulong ticket = game.BeginSave("Zoë / 竜", "Before the boss", 90, new byte[] { 1, 2, 3 });
            game.Put("maps/4_0", Encoding.UTF8.GetBytes("crater"));
            game.IsDurable(ticket, Game.Forever);

            foreach (Slot slot in game.Slots())
                Console.WriteLine($"{slot.Name}: {slot.Title}, {slot.PlayTime} s, " +
                                  $"a picture of {game.Picture(slot.Name).Length} bytes");
            game.Load(game.Slots()[0].Name);
            Console.WriteLine(Encoding.UTF8.GetString(game.Get("maps/4_0")));

            var world = new Example();
            game.SetStreamer(world);
            // The library's callbacks outlive a collection.
            GC.Collect();
            game.Stream("maps/4_0", Game.Forever);
            Console.WriteLine("Around the player: " + string.Join(", ", world.loaded.Values));
            game.SetStreamer(null);
            Console.WriteLine($"{world.loaded.Count} areas are left");

            try {
                game.Load("Nowhere");
            } catch (TractfsException failure) {
                Console.WriteLine($"{failure.Code}: {failure.Message}");
            }
        }
    }
}
