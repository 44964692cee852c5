function love.conf(t)
    t.identity = "tractfs-meadows"
    t.window.title = "Meadows"
    t.window.width, t.window.height, t.window.msaa = 960, 600, 4
    t.modules.audio, t.modules.sound, t.modules.joystick = false, false, false
end
