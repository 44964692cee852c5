// One game: its timeline, its space, its deleted checkpoints, and letting it go.

import { livePath, run } from "./api.js";
import { checkpointPane, saveNow, undelete } from "./checkpoint.js";
import { confirm, load, notify, work } from "./dialogs.js";
import { address, blank, button, fill, h, icon, panel, update } from "./dom.js";
import { undoBar, undoState } from "./going_back.js";
import { banner, troublesOf, troublesOfStore } from "./health.js";
import { History } from "./history.js";
import { importPanel } from "./importing.js";
import { gameOf, refreshAll, titleOf } from "./live.js";
import { gamePicture } from "./pictures.js";
import { pathList } from "./protecting.js";
import { retention } from "./retention.js";
import { undeleteGame } from "./settings.js";
import { spaceOfGame } from "./space.js";
import { TimelineList } from "./timeline.js";
import { capital, counted, describe, moment, size } from "./words.js";

const TABS = [["", "Timeline"], ["space", "Space"], ["deleted", "Deleted"], ["manage", "Manage"]];

/** @param {string} save */
async function deletedCheckpoints(save) {
    /** @type {(Moment & {removed: string, size: number})[]} */
    const removed = (await run(["list", "--removed"], [livePath(save)])).checkpoints;
    if (!removed.length) {
        return blank("Nothing was deleted", "A checkpoint that you delete can be brought back here for some days.");
    }
    return panel("Deleted checkpoints", h("ul", { class: "choices" }, removed.reverse().map((checkpoint) =>
        h("li", { class: "choice" },
            h("div", { class: "grow" },
                h("strong", {}, capital(describe(checkpoint))),
                h("p", { class: "faint" }, `${size(checkpoint.size)} · deleted ${moment(checkpoint.removed)}`)),
            button("Bring back", () => undelete(save, checkpoint), { name: `Bring back ${describe(checkpoint)}` })))));
}

/** @param {Game} game */
async function untrack(game) {
    const words = "Its new saves get no checkpoints. Its files and its history stay.";
    if (await confirm(`Stop protecting ${game.title}?`, words, "Stop protecting") &&
        await work("Letting it go", (watch) => run(["untrack"], [livePath(game.save)], watch))) {
        await refreshAll();
    }
}

/** @param {Game} game */
async function remove(game) {
    const losesFiles = game.kind === "adopted" || game.kind === "mounted";
    const words = losesFiles
        ? "The game's own files are in the store, so they go too. Settings can bring it all back for some days."
        : "Its history goes, and the game's own files stay. Settings can bring it back for some days.";
    if (await confirm(`Delete ${game.title}?`, words, "Delete") &&
        await work("Deleting", (watch) => run(["rm"], [livePath(game.save)], watch))) {
        location.assign(address());
        await refreshAll();
        notify(`Deleted ${game.title}.`, { action: ["Bring it back", () => undeleteGame(game.save)] });
    }
}

/** @param {Game} game */
function spaceTab(game) {
    return h("div", { class: "columns" },
        panel("Its history", spaceOfGame(game.save)),
        panel("What is kept", retention(livePath(game.save))));
}

/** @param {Game} game */
function manageTab(game) {
    return h("div", { class: "stack" },
        panel("Its files", pathList(game.paths), h("div", { class: "actions" },
            game.kind === "tracked" && button("Stop protecting", () => untrack(game)),
            button("Delete this game", () => remove(game), { icon: "trash" }))),
        importPanel(game.save));
}

/** @param {Game} game */
function heading(game) {
    return [
        h("a", { class: "button quiet", href: address(), "aria-label": "All games", "data-key": "all" }, icon("back")),
        gamePicture(game),
        h("div", { class: "grow" },
            h("h1", {}, game.title),
            h("p", { class: "faint" }, `${size(game.size)} · ${counted(game.checkpoints, "checkpoint")}`)),
        button("Keep this moment", () => saveNow(game.save), { icon: "flag" }),
    ];
}

/**
 * @param {string} save
 * @returns {View}
 */
export function gameView(save) {
    const history = new History(save, showHistory);
    const list = new TimelineList(history);
    const head = h("div", { class: "game-head" });
    const banners = h("div", { class: "banners" });
    const tabs = h("nav", { class: "tabs", "aria-label": "This game" });
    const undoing = h("div", { class: "sticky" });
    const pane = h("section", { class: "pane", "aria-label": "Checkpoint" });
    const foot = h("div", {});
    const past = h("div", { class: "past" }, h("div", { class: "rows" }, list.element, foot), pane);
    const manage = h("div", {});
    const body = h("div", {});
    const element = h("div", {}, head, banners, undoing, tabs, body);
    /** @type {string | null} Null while none is shown. */
    let tab = null;
    /** @type {string[]} The rest of the address. */
    let place = [];

    const toTimeline = () => location.assign(address("game", save));

    function showPane() {
        const checkpoint = history.find(list.selected) || history.here || history.checkpoints[0];
        const isChosen = Boolean(history.find(list.selected));
        element.classList.toggle("has-choice", isChosen && !tab);
        pane.hidden = !checkpoint;
        const shown = [checkpoint, checkpoint === history.here, history.hasMovedOn, history.hasGrid];
        update(pane, shown, () => checkpoint && [
            button("Timeline", toTimeline, { icon: "back", look: "quiet narrow-only", name: "Back to the timeline" }),
            checkpointPane(history, checkpoint),
        ]);
    }

    function showHistory() {
        const undo = undoState(history);
        update(undoing, undo, () => undo && undoBar(save, undo));
        list.layOut();
        showPane();
        update(foot, [history.unread, history.checkpoints.length > 0], () => (history.checkpoints.length
            ? history.unread > 0 && h("p", { class: "faint" }, `Reading ${history.unread} older checkpoints…`)
            : blank("No checkpoint yet", "Play and save as always. Each save appears here within a few seconds.")));
    }

    function redraw() {
        const game = gameOf(save);
        update(head, game, () => (game ? heading(game) : h("h1", {}, save)));
        update(manage, game, () => game && manageTab(game));
        const troubles = game ? [...troublesOf(game), ...troublesOfStore(game)] : [];
        update(banners, troubles, () => troubles.map(banner));
        const wasGone = element.classList.contains("is-gone");
        element.classList.toggle("is-gone", !game);
        if (game && wasGone) {
            move(place);
        } else if (!game && !wasGone) {
            tab = null;
            fill(body, blank("There is no such game", "It may have been deleted or renamed.",
                h("a", { class: "button primary", href: address() }, "See your games")));
        }
    }

    /** @param {string[]} rest */
    async function move(rest) {
        const [first = "", id] = rest;
        const [wasSelected, tabBefore] = [list.selected, tab];
        const game = gameOf(save);
        place = rest;
        if (!game) {
            return;
        }
        tab = TABS.some(([key]) => key === first) ? first : "";
        list.selected = first === "at" ? id : null;
        fill(tabs, TABS.map(([key, label]) => h("a", {
            href: key ? address("game", save, key) : address("game", save),
            "aria-current": key === tab && "page",
            "data-key": label,
        }, label)));
        if (tab !== tabBefore) {
            await load(body, "Reading…", async () => {
                if (tab === "deleted") {
                    return deletedCheckpoints(save);
                }
                if (tab) {
                    return tab === "space" ? spaceTab(game) : manage;
                }
                await history.refresh();
                return past;
            });
        }
        showHistory();
        // The focus follows a choice into the pane, and comes back to its row.
        const action = pane.querySelector(".buttons button");
        if (list.selected && action instanceof HTMLElement) {
            // On a narrow screen the pane has taken the timeline's place.
            scrollTo(0, list.element.getClientRects().length ? scrollY : 0);
            action.focus();
        } else if (wasSelected && !tab) {
            list.reveal(wasSelected);
        }
    }

    redraw();
    return {
        title: titleOf(save),
        element,
        move,
        redraw,
        async refresh(changed) {
            if (changed === null || changed === save) {
                await history.refresh();
                if (tab === "deleted") {
                    await load(body, "Reading…", () => deletedCheckpoints(save));
                }
            }
        },
        back: () => (list.selected || tab ? toTimeline() : location.assign(address())),
        leave() {
            history.isClosed = true;
            list.close();
        },
    };
}
