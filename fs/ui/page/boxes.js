// One place in a Minecraft world: choosing a box on the map, finding when it changed, and bringing it back.

import { atFlag, livePath, run } from "./api.js";
import { load, notify, offer, openDialog, work } from "./dialogs.js";
import { button, fill, h, svg, table } from "./dom.js";
import { refreshAll } from "./live.js";
import { capital, counted, describe, sentence } from "./words.js";

const REGION_FILE = /^((?:.*\/)?(?:region|entities|poi))\/r\.-?\d+\.-?\d+\.mca$/;
export const REGION_BLOCKS = 512;
const CHUNK_BLOCKS = 16;
const CHANGES_LISTED = 100;
// Zoomed in, the map is so many times as wide as the box.
const ZOOM_MARGIN = 3;

/**
 * The folder that the area is a region file in, or null.
 * @param {Area} area
 */
export function regionFolder(area) {
    const match = REGION_FILE.exec(area.path);
    return match && match[1];
}

/**
 * Shows what would change, asks, and loads.
 * @param {string} path
 * @param {string} box
 * @param {Moment} checkpoint
 * @returns {Promise<boolean>} Whether it was brought back.
 */
async function bringBack(path, box, checkpoint) {
    const command = ["load", atFlag(checkpoint), `--box=${box}`];
    const dialog = openDialog(`Bring this place back to ${describe(checkpoint)}?`);
    fill(dialog.actions, button("Cancel", () => dialog.close()));
    load(dialog.body, "Comparing…", async (watch) => {
        const { chunks, obstacle } = await run([...command, "--dry-run"], [path], watch);
        if (!chunks) {
            return h("p", {}, "It is the same now as it was then.");
        }
        offer(dialog, "Bring it back");
        return [
            h("p", {}, h("strong", {}, `${counted(chunks, "chunk")} in ${box} will change.`),
                " The rest of the world stays as it is, and what is there now is kept first."),
            h("p", {}, "Players keep their inventories, so items that were taken from there will exist twice."),
            obstacle && h("p", { class: "bad" }, sentence(obstacle)),
        ];
    });
    if (!await dialog.answer || !await work("Bringing it back", (watch) => run(command, [path], watch))) {
        return false;
    }
    await refreshAll();
    notify(`The box ${box} is back at ${describe(checkpoint)}.`);
    return true;
}

/**
 * @param {BoxLog} log
 * @param {(checkpoint: Moment) => unknown} choose
 */
function changeList({ box, changes, damaged }, choose) {
    const rows = [...changes].reverse().slice(0, CHANGES_LISTED).map(({ checkpoint, chunks, damaged: bad }) => [
        checkpoint ? capital(describe(checkpoint)) : "Now",
        bad ? h("span", { class: "bad" }, `${chunks} (${bad} damaged)`) : String(chunks),
        checkpoint && button("Bring back", () => choose(checkpoint), { name: `Bring back ${describe(checkpoint)}` }),
    ]);
    return [
        h("p", { role: "status" }, changes.length
            ? `When ${box} changed. To take a change back, bring back the row below it.`
            : `No checkpoint has a chunk in ${box}.`),
        changes.length > 0 && table(["Checkpoint", "Chunks", "Action"], rows),
        changes.length > CHANGES_LISTED && h("p", { class: "faint" }, `And ${changes.length - CHANGES_LISTED} more.`),
        damaged.length > 0 && h("p", { class: "bad" }, `${counted(damaged.length, "checkpoint")} could not be read.`),
    ];
}

/**
 * Calls back with the blocks at two corners, while a pointer is dragged and when it is let go.
 * @param {SVGSVGElement} map
 * @param {{x: number, y: number}} origin The region at the map's 0, 0.
 * @param {(corners: number[], isDone: boolean) => void} hear
 */
function listenToDrags(map, origin, hear) {
    /** @type {number[] | null} */
    let start = null;
    /** @param {PointerEvent} event */
    const blockAt = (event) => {
        const screen = map.getScreenCTM() || new DOMMatrix();
        const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(screen.inverse());
        return [point.x + origin.x, point.y + origin.y].map((regions) => Math.floor(regions * REGION_BLOCKS));
    };
    map.addEventListener("pointerdown", (event) => {
        if (event.isPrimary && event.button === 0) {
            start = blockAt(event);
            map.setPointerCapture(event.pointerId);
        }
    });
    map.addEventListener("pointermove", (event) => start && hear([...start, ...blockAt(event)], false));
    map.addEventListener("pointerup", (event) => start && hear([...start, ...blockAt(event)], true));
    map.addEventListener("lostpointercapture", () => {
        start = null;
    });
}

/**
 * The whole chunks that two corners touch: west, north, east and south, in blocks.
 * @param {number[]} corners
 */
function wholeChunks([x1, z1, x2, z2]) {
    /** @param {number} block */
    const first = (block) => Math.floor(block / CHUNK_BLOCKS) * CHUNK_BLOCKS;
    return [first(Math.min(x1, x2)), first(Math.min(z1, z2)),
        first(Math.max(x1, x2)) + CHUNK_BLOCKS - 1, first(Math.max(z1, z2)) + CHUNK_BLOCKS - 1];
}

/**
 * Lets a box be dragged on the map or typed, and gives the controls that go beside it.
 * @param {SVGSVGElement} map Its unit is a region.
 * @param {{x: number, y: number}} origin The region at the map's 0, 0.
 * @param {{save: string, box: string, close: () => void}} place `box` outlasts this drawing of the map.
 * @param {string} folder
 */
export function boxTools(map, origin, place, folder) {
    const path = livePath(place.save, folder);
    const wholeView = map.getAttribute("viewBox") || "";
    const outline = svg("rect", { class: "box" });
    const input = h("input", { type: "text", value: place.box, placeholder: "-120,40,-80,95", spellcheck: "false" });
    const found = h("div", { class: "stack" });
    let closeView = wholeView;

    /** @param {number[]} corners */
    function mark([west, north, east, south]) {
        const [x, y] = [west / REGION_BLOCKS - origin.x, north / REGION_BLOCKS - origin.y];
        const [width, height] = [east + 1 - west, south + 1 - north].map((blocks) => blocks / REGION_BLOCKS);
        const side = ZOOM_MARGIN * Math.max(width, height);
        Object.entries({ x, y, width, height }).forEach(([name, value]) => outline.setAttribute(name, String(value)));
        closeView = [x + (width - side) / 2, y + (height - side) / 2, side, side].join(" ");
    }
    function search() {
        place.box = input.value;
        load(found, "Searching…", async (watch) => {
            /** @type {BoxLog} */
            const log = await run(["log", `--box=${place.box}`], [path], watch);
            mark(log.box.split(",").map(Number));
            return changeList(log, async (checkpoint) => await bringBack(path, log.box, checkpoint) && place.close());
        });
    }

    map.append(outline);
    map.classList.add("draggable");
    listenToDrags(map, origin, (corners, isDone) => {
        mark(wholeChunks(corners));
        input.value = wholeChunks(corners).join(",");
        if (isDone) {
            search();
        }
    });
    input.addEventListener("keydown", (event) => event.key === "Enter" && search());
    if (place.box) {
        search();
    } else {
        fill(found, h("p", { class: "faint" }, "To bring back one place, drag a box on the map, or type two of " +
            "its corners as F3 shows them. North is up."));
    }
    return h("div", { class: "stack" },
        h("div", { class: "tools" },
            h("label", { class: "field wide" }, h("span", {}, "Box: X1,Z1,X2,Z2"), input),
            button("Find changes", search)),
        h("div", { class: "actions" },
            button("Zoom to the box", () => map.setAttribute("viewBox", closeView), { look: "quiet" }),
            button("Whole map", () => map.setAttribute("viewBox", wholeView), { look: "quiet" })),
        found);
}
