Quest:
  files:
    <xdgData>/quest/save: {tags: [save]}
    <xdgData>/quest/graveyard: {tags: [save]}
    <xdgData>/quest/save/video.ini: {tags: [config]}
Racer:
  files:
    <xdgData>/racer/drivers/<storeUserId>/*.sav: {tags: [save]}
Tale:
  files:
    <xdgData>/tale/story.sav: {tags: [save]}
    <xdgData>/tale/rogue.sav: {tags: [save]}
