// For a world that is a grid of areas: which of them differ between two checkpoints.

import { atFlag, livePath, run } from "./api.js";
import { REGION_BLOCKS, boxTools, regionFolder } from "./boxes.js";
import { load, openDialog } from "./dialogs.js";
import { blank, fill, h, select, svg } from "./dom.js";
import { capital, counted, describe } from "./words.js";

const CHANGES = ["changed", "added", "removed"];
const CHANGES_LISTED = 30;
// A menu has about so many checkpoints: the newest, and then ever fewer.
const OFFERED = 200;
// So that a world of a few areas is not drawn as a few huge squares.
const CELLS_AT_LEAST = 12;
// Minecraft's regions are drawn large, so that a few chunks can be picked out.
const REGIONS_AT_LEAST = 2;

/** @typedef {Parameters<typeof boxTools>[2]} Place */

/** @param {Area} area */
const layerOf = (area) => `${area.grid} ${area.z}`;

/**
 * @param {Area[]} areas
 * @param {"x" | "y"} axis
 */
function extent(areas, axis) {
    const low = areas.reduce((least, area) => Math.min(least, area[axis]), Infinity);
    const high = areas.reduce((most, area) => Math.max(most, area[axis]), -Infinity);
    return { low, high, count: high - low + 1 };
}

/**
 * @param {Area[]} areas Of one layer.
 * @param {Place} place
 */
function drawLayer(areas, place) {
    const folder = areas.map(regionFolder).find(Boolean);
    const x = extent(areas, "x");
    const y = extent(areas, "y");
    const cells = Math.max(x.count, y.count, folder ? REGIONS_AT_LEAST : CELLS_AT_LEAST);
    const square = folder ? 0.99 : 0.9;
    // In a vast world, a changed area is drawn larger than it is, or it could not be seen.
    const mark = Math.max(square, cells / 60);
    const kinds = [null, ...CHANGES].map((change) => ({
        look: change || "unchanged",
        side: change ? mark : square,
        cells: areas.filter((area) => area.change === change),
    }));
    const paths = kinds.map(({ look, side, cells: own }) => svg("path", {
        class: look,
        d: own.map((area) => `M${area.x - x.low} ${area.y - y.low}h${side}v${side}h-${side}z`).join(""),
    }));
    const counts = kinds.map(({ look, cells: own }) => `${own.length} ${look}`);
    const view = [(x.count - cells - mark) / 2, (y.count - cells - mark) / 2, cells + mark, cells + mark];
    const map = /** @type {SVGSVGElement} */ (
        svg("svg", { class: "map", viewBox: view.join(" "), role: "img", "aria-label": counts.join(", ") }, paths));
    const drawing = [
        map,
        h("p", { class: "actions" }, kinds.map(({ look }, at) => h("span", { class: `key ${look}` }, counts[at]))),
        h("p", { class: "faint" }, folder
            ? `X from ${x.low * REGION_BLOCKS} to ${(x.high + 1) * REGION_BLOCKS - 1}, ` +
                `and Z from ${y.low * REGION_BLOCKS} to ${(y.high + 1) * REGION_BLOCKS - 1}.`
            : `From ${x.low} to ${x.high} across, and from ${y.low} to ${y.high} down.`),
    ];
    const tools = folder && boxTools(map, { x: x.low, y: y.low }, place, folder);
    return [
        tools ? h("div", { class: "world" }, h("div", { class: "stack" }, drawing), tools) : drawing,
        h("ul", { class: "paths" }, areas.filter((area) => area.change).slice(0, CHANGES_LISTED).map((area) =>
            h("li", {}, `${area.path}: ${area.change}`))),
    ];
}

/**
 * @param {Area[]} areas
 * @param {Place} place
 */
function drawWorld(areas, place) {
    if (!areas.length) {
        return blank("This game has no map", "A map needs files with coordinates in their names, such as r.3.-4.mca.");
    }
    /** @type {Map<string, Area[]>} */
    const layers = new Map(areas.map((area) => [layerOf(area), []]));
    areas.forEach((area) => (layers.get(layerOf(area)) || []).push(area));
    /** @param {Area[]} layer */
    const changes = (layer) => layer.filter((area) => area.change).length;
    const ordered = [...layers.values()].sort((a, b) => changes(b) - changes(a) || b.length - a.length);
    const drawing = h("div", { class: "stack" }, drawLayer(ordered[0], place));
    /** @type {[string, string][]} */
    const options = ordered.map((layer, at) =>
        [String(at), `${layer[0].path} and its like: ${counted(changes(layer), "change")}`]);
    return [
        ordered.length > 1 &&
            select("Layer", options, "0", (at) => fill(drawing, drawLayer(ordered[Number(at)], place))),
        drawing,
    ];
}

/**
 * @param {import("./history.js").History} history
 * @param {Checkpoint} checkpoint It is shown beside its parent at first.
 */
export function showMap(history, checkpoint) {
    const dialog = openDialog("What changed in the world", "large");
    const part = h("div", { class: "stack" });
    const ends = [history.find(checkpoint.parent) || checkpoint, checkpoint];
    const place = { save: history.save, box: "", close: dialog.close };
    const draw = () => load(part, "Comparing…", async (watch) =>
        drawWorld((await run(["map", ...ends.map(atFlag)], [livePath(history.save)], watch)).areas, place));
    const step = Math.ceil(history.checkpoints.length / OFFERED);
    /** @type {[string, string][]} */
    const options = history.checkpoints
        .filter((other, at) => at < OFFERED / 2 || at % step === 0 || other.kind === "named" || ends.includes(other))
        .map((other) => [other.id, capital(describe(other))]);
    const menus = ["From", "To"].map((label, at) => select(label, options, ends[at].id, (id) => {
        ends[at] = history.find(id) || ends[at];
        draw();
    }));
    fill(dialog.body, h("div", { class: "tools" }, menus), part);
    draw();
}
