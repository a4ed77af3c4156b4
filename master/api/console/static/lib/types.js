// The shapes of the API's answers, as api.js hands them on. Times are Unix milliseconds, and 0 is "not yet".

/** @typedef {"approve" | "deny" | "pause" | "resume" | "cancel" | "retry"} Verb */

/** @typedef {"read_grains" | "read_keys" | "accept_key" | "reject_key"} MinionPermission */
/** @typedef {"retry_reaction" | "dismiss_failure" | "try_event" | "pause_rule" | "mute_rule" | "resume_rule" | "read_queue" | "drop_queued"} RulePermission */
/** @typedef {"read_pauses" | "pause_all" | "resume_all"} StopPermission */

/**
 * @typedef {object} Session
 * @property {string} user
 * @property {string} master
 * @property {Record<import("../ui/shell.js").Section | Verb | MinionPermission | RulePermission | StopPermission, boolean>} may
 */

/** @typedef {Record<"reactions" | "runs" | "scheduled_jobs" | "thorium_actions", number>} Held */
/** @typedef {{version: string, user: string, reason: string, since: string, held: Held}} MasterPause */

/** @typedef {{seq: number, tag: string, time: string, data: Record<string, any>, sender?: string, user?: string}} Logged */
/** @typedef {{events: Logged[], reached: string | null} & Record<"first" | "next" | "end" | "damaged", number>} Found */
/** @typedef {Partial<Record<"tag" | "jid" | "rule" | "reason" | "key" | "user" | "until" | "detail", string>>} LinkTexts */
/** @typedef {{seq: number, time: number, kind: string, text: string, depth: number, item?: number, items?: number, by?: number} & LinkTexts} Link */

/** @typedef {{jid: string, status: string, mods: string[], user: string, test: boolean, started: number, ended: number, cancelling: boolean} & RunOrigin} RunHead */
/** @typedef {Record<"rule" | "key" | "parent", string | null>} RunOrigin */
/** @typedef {{runs: RunHead[], next: string, reached: number}} RunPage */
/** @typedef {{job: string, pillar: unknown, wait: Wait | null, history: Command[], earlier_attempts: Attempt[]}} RunStory */
/** @typedef {{action: string, user: string, time: string, step: string | null, comment: string, with_master: boolean}} Command */
/** @typedef {{status: string, ended: string, retried_by: string, steps: (Try & {address: string})[]}} Attempt */
/** @typedef {{attempt?: number, status: string, comment: unknown, ended: string | null, jobs: string[] | null}} Try */

/**
 * @typedef {object} Wait
 * @property {string | null} deadline
 * @property {string[]} [approvers]
 * @property {boolean} [not_requester]
 * @property {string} [lock]
 * @property {{jid: string, step: string | null}} [holder]
 * @property {string} [tag]
 * @property {string[]} [missing]
 */

/** @typedef {RunHead & RunStory & {version: string, saltenv: string, lock: string, notes: string[], steps: Step[]}} Run */

/** @typedef {{counts: Record<string, number>, items: {index: number, item: string, status: string}[]}} ItemPage */

/**
 * @typedef {object} Step
 * @property {string} id
 * @property {string} address
 * @property {number} [item_count] how many children for_each has given it
 * @property {{status: string, job: string, minions: string[]}[]} [waves]
 * @property {string} function
 * @property {unknown} name
 * @property {string} status
 * @property {string} [waits_for]
 * @property {Wait | null} wait
 * @property {unknown} target
 * @property {unknown} arguments
 * @property {Try[]} earlier_attempts
 * @property {string} [version] while it waits for approval
 * @property {number} started
 * @property {number} ended
 * @property {number} attempts
 * @property {boolean} parallel
 * @property {number} answered
 * @property {number} targets
 * @property {string[]} runs
 * @property {{kind: string, on: number}[]} needs
 */

/** @typedef {Step & {comment: unknown, changes: unknown, warnings?: unknown, minion_job: string}} StepDetail */

/** @typedef {{rule: string, tags: string[], react: string[]} & Record<"fired" | "failed" | "waiting" | "running" | "lag", number>} Rule */
/** @typedef {{type: string, fun: string, tgt?: unknown, file: string, arg: unknown, kwarg: unknown}} Reaction */

/**
 * @typedef {object} TrialRow
 * @property {number} [item]
 * @property {number} [items]
 * @property {boolean} [shadow]
 * @property {"paused" | "muted"} [state]
 * @property {string} rule
 * @property {Reaction[]} reactions
 * @property {string} [why]
 * @property {number} [delay] in seconds
 * @property {string[]} [errors]
 * @property {string[]} [warnings]
 * @property {{fun: string}[]} [effects]
 */

/** @typedef {{id: string, connected: boolean, os: string, address: string, kind: string}} Minion */
/** @typedef {{id: string, pub: string, fingerprint: string, kind: string}} PendingKey */

/** @typedef {{id: string, state: "denied" | "rejected", fingerprint: string, kind: string}} RefusedKey */

/**
 * @typedef {Record<"jid" | "kind" | "function" | "arguments" | "target" | "user" | "status", string> &
 *   Record<"started" | "ended" | "targets" | "answered", number>} JobHead
 */
/** @typedef {{jobs: JobHead[], looked: number, reached: number, next: string}} FoundJobs */
/** @typedef {JobHead & {is_run: boolean, order?: JobOrder}} Job */
/**
 * @typedef {Record<"arg" | "kwarg" | "tgt" | "metadata", unknown> & {unknown: string[]} &
 *   Record<"tgt_type" | "batch" | "run" | "rule" | "schedule", string>} JobOrder
 */

/** @typedef {{password: string[], oidc: {label: string, url: string} | null}} LoginMethods */

export {};
