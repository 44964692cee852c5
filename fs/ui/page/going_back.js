// Going back, after a look at what will change; and undoing that.

import { atFlag, livePath, run } from "./api.js";
import { confirm, load, notify, offer, openDialog, work } from "./dialogs.js";
import { button, fill, h, table } from "./dom.js";
import { refreshAll, titleOf } from "./live.js";
import { counted, describe, size } from "./words.js";

const CHANGES_LISTED = 200;

/** @type {Record<string, [string, string]>} Going back reverses each change since: its look, and words. */
const FATES = {
    removed: ["added", "Comes back"],
    added: ["removed", "Is removed"],
    changed: ["changed", "Is replaced"],
    attributes: ["attributes", "Other permissions"],
};

/** @param {Change} change */
function sizes({ before, after }) {
    const known = [after, before].flatMap((entry) => (entry && entry.size !== null ? [size(entry.size)] : []));
    return [...new Set(known)].join(" → ");
}

/**
 * @param {string} what
 * @param {Change[]} changes
 */
function changeTable(what, changes) {
    return [
        h("p", {}, h("strong", {}, `${what}: ${counted(changes.length, "file")} will change.`),
            " What you have now is kept first, and stays in the timeline."),
        table(["File", "What happens", "Size"], changes.slice(0, CHANGES_LISTED).map((change) => {
            const [look, fate] = FATES[change.change];
            return [change.path, h("span", { class: `key ${look}` }, fate), sizes(change)];
        })),
        changes.length > CHANGES_LISTED && h("p", { class: "faint" }, `And ${changes.length - CHANGES_LISTED} more.`),
    ];
}

/**
 * Shows what making the path as it was in the checkpoint would change, and asks.
 * @param {{heading: string, label: string}} words
 * @param {string} save
 * @param {Moment} checkpoint
 * @param {string} inside
 */
async function preview({ heading, label }, save, checkpoint, inside) {
    const dialog = openDialog(heading, "large fitted");
    fill(dialog.actions, button("Cancel", () => dialog.close()));
    load(dialog.body, "Comparing…", async (watch) => {
        /** @type {Change[]} */
        const changes = (await run(["diff", atFlag(checkpoint)], [livePath(save, inside)], watch)).changes;
        // A game whose files were deleted has the same save in the store, and still wants them back.
        offer(dialog, changes.length ? label : "Put it in place anyway");
        const advice = h("p", {}, "Quit the game first, or it may save over this.");
        return changes.length
            ? [changeTable(inside || titleOf(save), changes), advice]
            : h("p", {}, "It is the same as the last state that tractfs has seen.");
    });
    return Boolean(await dialog.answer);
}

/**
 * @param {string} save
 * @param {Moment} checkpoint
 * @param {string} inside A slot or a file; empty for the whole game.
 * @returns {Promise<boolean>} Whether it went back.
 */
export async function goBack(save, checkpoint, inside) {
    const words = { heading: `Go back to ${describe(checkpoint)}?`, label: "Go back" };
    if (!await preview(words, save, checkpoint, inside) ||
        !await work("Going back", (watch) => run(["load", atFlag(checkpoint)], [livePath(save, inside)], watch))) {
        return false;
    }
    await refreshAll();
    notify(`${inside || titleOf(save)} is back at ${describe(checkpoint)}.`);
    return true;
}

/**
 * @typedef {object} Undo
 * @property {string | null} part What went back, in words; null for the whole game.
 * @property {string | null} inside Its path, empty for the whole game; null for a box or several paths.
 * @property {Moment | undefined} holder
 * @property {boolean} hasPlayedOn
 */

/**
 * What an undo would take back. That stays in sight through the play session that follows. After
 * that it is only a branch in the timeline, which can be gone back to like any other.
 * @param {import("./history.js").History} history
 * @returns {Undo | null}
 */
export function undoState(history) {
    const undo = history.top && history.top.undo;
    if (!undo) {
        return null;
    }
    const holder = history.find(undo.id);
    const since = history.checkpoints.filter(({ id }) => BigInt(id) > BigInt(undo.id));
    const sessions = new Set(since.map(({ session }) => session));
    // Loading a part makes a new state, which gets a checkpoint of its own.
    const ownCheckpoints = undo.path || undo.paths || undo.box ? 1 : 0;
    const hasPlayedOn = history.here !== undefined && since.includes(history.here) && since.length > ownCheckpoints;
    const parts = (undo.box && `the box ${undo.box}`) || (undo.paths && counted(undo.paths.length, "path"));
    const scope = parts ? { part: parts, inside: null } : { part: undo.path, inside: undo.path || "" };
    return hasPlayedOn && sessions.size > 1 ? null : { ...scope, holder, hasPlayedOn };
}

/**
 * @param {string} save
 * @param {Undo} undo
 */
export function undoBar(save, { part, inside, holder, hasPlayedOn }) {
    async function undo() {
        const words = { heading: "You have saved since you went back. Undo it?", label: "Undo it" };
        const ask = () => (holder && inside !== null
            ? preview(words, save, holder, inside)
            : confirm(words.heading, "What you have now stays in the timeline.", words.label));
        if ((!hasPlayedOn || await ask()) &&
            await work("Undoing", (watch) => run(["undo"], [livePath(save)], watch))) {
            await refreshAll();
            notify("Undone. Nothing was lost: every state is still in the timeline.");
        }
    }
    return h("div", { class: "undo-bar" },
        h("p", { class: "grow" },
            h("strong", {}, part ? `You took ${part} back.` : "You went back."),
            holder && ` Undo returns ${part ? "that alone " : ""}to ${describe(holder)}.`),
        button("Undo", undo, { icon: "undo" }));
}
