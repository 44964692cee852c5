// Bringing a game's old backups into its history: what would happen is shown first.

import { livePath, run } from "./api.js";
import { notify, offer, openDialog, work } from "./dialogs.js";
import { button, fill, h, panel } from "./dom.js";
import { chooseFolder } from "./folders.js";
import { refreshAll } from "./live.js";
import { baseName, capital, clock, counted, sentence, size } from "./words.js";

/**
 * @typedef {object} Backup
 * @property {string} path
 * @property {"imported" | "skipped" | "refused"} outcome
 * @property {string | null} time
 * @property {number | null} areas
 * @property {boolean} unfamiliar
 * @property {boolean} thinned
 * @property {string | null} problem
 *
 * @typedef {object} Import
 * @property {Backup[]} backups
 * @property {number} imported
 * @property {number} refused
 * @property {number} bytes
 * @property {number | null} stored
 * @property {number} would_thin
 * @property {"max-size" | "default" | null} may_pass
 */

/** @param {Backup} backup */
function backupRow({ path, outcome, time, areas, unfamiliar, thinned, problem }) {
    const date = time && `${new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" })}, ${clock(time)}`;
    const known = thinned ? "Imported before, and thinned out since" : "Already in the history";
    const facts = outcome === "skipped" ? known : `${date} · ${counted(areas || 0, "file")}`;
    return h("li", { class: "choice" }, h("div", { class: "grow" },
        h("strong", {}, baseName(path)),
        problem ? h("p", { class: "bad" }, sentence(problem.replace(/; choose one with --.*/, "")))
            : h("p", { class: "faint" }, facts),
        unfamiliar && h("p", { class: "bad" }, "It has none of this game's files. Is it another game's?")));
}

/**
 * @param {Import} plan
 * @returns {Promise<string[] | null>} The flags to import with; null if the player does not want to.
 */
async function askToImport(plan) {
    const count = counted(plan.imported, "backup");
    const dialog = openDialog(plan.imported ? `Import ${count}?` : "Nothing to import", "large");
    const isAtRisk = plan.would_thin > 0 || plan.may_pass !== null;
    const keep = h("input", { type: "checkbox", checked: isAtRisk });
    const risk = plan.would_thin
        ? `Otherwise ${counted(plan.would_thin, "checkpoint")} would be thinned out again.`
        : "Otherwise some may be thinned out again, to keep to the limit on size.";
    fill(dialog.body,
        plan.imported > 0 && [
            h("p", {}, "Each becomes a checkpoint at its own date. Your game and the backups stay as they are."),
            h("label", { class: "choice" }, keep, h("div", { class: "grow" },
                h("strong", {}, "Keep them for good"),
                h("p", { class: "faint" }, isAtRisk ? risk : "Otherwise they are thinned like automatic ones."))),
        ],
        h("ul", { class: "choices" }, plan.backups.map(backupRow)));
    offer(dialog, plan.imported ? `Import ${count}` : "Close");
    if (!await dialog.answer || !plan.imported) {
        return null;
    }
    return keep.checked ? ["--named"] : [];
}

/** @param {string} save */
async function importBackups(save) {
    const path = await chooseFolder("Choose a backup, or a folder of them", "Choose this folder",
        { file: true, newFolder: false });
    /**
     * The result says all that the command warns of.
     * @param {string} heading
     * @param {string[]} flags
     * @returns {Promise<Import | undefined>}
     */
    const attempt = (heading, flags) => work(heading, ({ signal, onProgress }) =>
        run(["import", ...flags], [livePath(save), path], { signal, onProgress }));
    const plan = path && await attempt("Reading the backups", ["--dry-run"]);
    const flags = plan && await askToImport(plan);
    const result = flags && await attempt("Importing", flags);
    if (!result) {
        return;
    }
    await refreshAll();
    const words = `Imported ${counted(result.imported, "backup")}: ${size(result.bytes)} before, ` +
        `${size(result.stored || 0)} here.`;
    const refused = result.refused ? ` ${capital(counted(result.refused, "other"))} could not be read.` : "";
    notify(words + refused, { isWarning: result.refused > 0 });
}

/** @param {string} save */
export function importPanel(save) {
    return panel("Old backups",
        h("p", {}, "Add the copies that you made before to this game's timeline: folders, zips and other " +
            "archives, or Ludusavi's backups."),
        h("div", { class: "actions" }, button("Import backups", () => importBackups(save), { icon: "add" })));
}
