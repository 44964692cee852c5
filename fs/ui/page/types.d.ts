// What the commands print, as docs/commands.md lists it. Only the fields that the page reads.

interface Site {
    store: string;
    default: boolean;
    save: string | null;
}

interface Progress {
    phase: string;
    done: number;
    total: number;
}

interface Problem {
    kind: string;
    message: string;
    remedy: string;
    mend: string[][] | null;
}

interface Moment {
    id: string;
    name: string;
    kind: "named" | "automatic" | "undo";
    time: string;
}

interface Game {
    title: string;
    save: string;
    named: boolean;
    kind: "tracked" | "adopted" | "unconnected" | "mounted" | "copy";
    paths: string[];
    likely_paths?: (string | null)[];
    steam_id: number | null;
    files: number;
    size: number;
    checkpoints: number;
    last_checkpoint: Moment | null;
    problems: Problem[];
}

interface Conflict {
    save: string;
    copy: string;
    here: { label: string; time: string };
    there: { label: string; time: string };
    mergeable: boolean;
    file_count: number;
    files: { path: string; change: string; changed_by: string | null }[];
}

interface Sync {
    remote?: string;
    automatic?: boolean;
    last_push?: string | null;
    last_pull?: string | null;
    failure?: { message: string } | null;
    unpushed?: string[];
    conflicts: Conflict[];
}

interface Overview {
    running: boolean;
    autostart: boolean;
    games: Game[];
    problems: Problem[];
    sync?: Sync | null;
    scrub?: object;
}

interface Descent {
    parent: string | null;
    changes: { path: string; change: string }[];
    changed: number | null;
    picture: string | null;
    on_grid: boolean;
}

interface Checkpoint extends Moment, Descent {
    session: string;
    areas: number;
    size: number;
    note: string | null;
    machine: string | null;
}

interface Timeline {
    total: number;
    now: Descent;
    undo: { id: string; path: string | null; paths?: string[]; box?: string } | null;
    checkpoints: Checkpoint[];
    older: number;
    older_mark: string;
}

interface Entry {
    type: "area" | "directory" | "symlink" | "special";
    size: number | null;
    mtime: string;
}

interface NamedEntry extends Entry {
    name: string;
}

interface Change {
    path: string;
    change: string;
    before: Entry | null;
    after: Entry | null;
}

interface Version extends Entry {
    version: number;
    next: boolean;
    checkpoints: Moment[];
}

interface FoundGame {
    name: string;
    paths: string[];
    files: number;
    size: number;
    protected: boolean;
    declined: boolean;
    unprotected: string[];
    reconnects: string | null;
    shared_with: string | null;
    left_out: { path: string; reason: string }[];
}

interface Question {
    name?: string;
    save: string;
    here: { time: string; files: number; size: number };
    store: { time: string; files: number; size: number };
    files: { path: string; change: string }[];
    file_count: number;
}

interface Scan {
    manifest: string | null;
    games: FoundGame[];
    tracked: { save: string }[];
    questions: Question[];
}

interface Folder {
    path: string;
    parent: string | null;
    places: { name: string; path: string }[];
    entries: { name: string; folder: boolean }[];
    more: boolean;
}

interface Usage {
    name: string | null;
    time: string;
    history: number;
    copies: number;
    packing: string | null;
}

interface Area {
    path: string;
    x: number;
    y: number;
    z: number;
    grid: string;
    change: string | null;
}

interface BoxLog {
    box: string;
    changes: { checkpoint: Moment | null; chunks: number; damaged: number }[];
    damaged: (string | null)[];
}

interface StoreEvent {
    event: string;
    save?: string;
}

// The page's own.

type Child = Node | string | false | null | undefined | Child[];

interface View {
    title: string;
    element: HTMLElement;
    // Its address has changed, but not to another view.
    move?(rest: string[]): void;
    // That save has changed; or for null, any may have.
    refresh?(save: string | null): Promise<void>;
    // The overview has been read again.
    redraw?(): void;
    // Where Escape and a gamepad's B lead.
    back?(): void;
    leave?(): void;
}
