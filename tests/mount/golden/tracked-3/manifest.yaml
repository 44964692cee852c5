Knight:
  files:
    <xdgData>/knight/saves: {tags: [save]}
    <xdgData>/knight/saves/video.ini: {tags: [config]}
    <xdgConfig>/knight/*.profile: {tags: [save]}
    <xdgData>/knight-graves: {tags: [save]}
  steam: {id: 42}
Quest:
  files:
    <xdgData>/quest/save: {tags: [save]}
