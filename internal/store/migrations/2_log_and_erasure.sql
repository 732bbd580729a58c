-- Posts that the sweep must look at: deleted originals, and then their reposts, whose data it removes.
CREATE TABLE feedline.sweep_queue (rank bigint PRIMARY KEY);

-- This is the only step that reads a large table. It comes before any lock, so the service goes on meanwhile.
INSERT INTO feedline.sweep_queue
SELECT repost.rank FROM feedline.posts repost JOIN feedline.posts original ON original.rank = repost.original
WHERE repost.original IS NOT NULL AND repost.data IS NOT NULL AND original.deleted IS NOT NULL;

-- The erasure of a user revokes their reader tokens. id_hash is feedline.hash_id of the user's id,
-- or 0 for the row that revokes everybody's, which stands in for the rows that have been pruned.
CREATE TABLE feedline.revocations (id_hash bigint PRIMARY KEY, erased_at timestamptz NOT NULL);
CREATE INDEX revocations_by_time ON feedline.revocations (erased_at);

-- Whom each chunk of an import concerns: the authors of its posts, or the users whose relations it changed.
-- A row outlives the change log, since it is needed for as long as an older timeline may be cached.
CREATE TABLE feedline.imports (
    position   bigint   PRIMARY KEY,
    kind       smallint NOT NULL, -- feed.ChangeKind
    user_count int      NOT NULL,
    user_keys  bigint[] NOT NULL
);
ALTER TABLE feedline.imports ALTER user_keys SET STORAGE EXTERNAL; -- compressing would delay other writes

-- One row, which no ordinary write updates. The head of the log is its newest change.
CREATE TABLE feedline.log_state (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row), -- logical replication needs a key
    generation    text   NOT NULL,          -- part of every Redis key
    pruned        bigint NOT NULL,          -- changes up to here have left the log
    oldest_usable bigint NOT NULL DEFAULT 0 -- a timeline built before this may need records that have been pruned
);

-- Names the database in which the current generation began. Postgres does not replicate an unlogged table,
-- and empties it in recovery, so the row is missing after anything that may have lost commits.
-- It starts empty, so this migration too begins a new generation, and no older Redis key is read.
CREATE UNLOGGED TABLE feedline.lineage (database_identity text PRIMARY KEY);

-- Whose read markers have moved in the last few minutes, so that servers can drop their copies. A crash
-- empties it, but also begins a new generation, and servers then drop everything.
CREATE UNLOGGED TABLE feedline.marker_moves (
    xid      xid8        NOT NULL DEFAULT pg_current_xact_id(),
    moved_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    id_hash  bigint      NOT NULL -- so that no erased id stays here
);
CREATE INDEX marker_moves_by_xid ON feedline.marker_moves (xid);

-- From here the writers of schema 1 wait, and then fail.
LOCK feedline.clock;
INSERT INTO feedline.log_state (generation, pruned) SELECT generation, pruned FROM feedline.clock;
DROP TABLE feedline.clock;

-- These are the tables that a process of schema 1 uses without the clock. New names make it fail on them too.
ALTER TABLE feedline.readers RENAME id TO user_id;
ALTER TABLE feedline.workers RENAME seen_at TO heartbeat_at;
ALTER TABLE feedline.consumers DROP holder, DROP held_until; -- it keeps each consumer's checkpoint

-- Every consumer of the log now has its leases here, in a job.Group of its own. The old rows are of processes that must stop.
DELETE FROM feedline.workers;
ALTER TABLE feedline.workers ADD group_name text NOT NULL, ADD joined_at timestamptz NOT NULL;

-- Posts deleted while the first step ran, and erasures whose ids the log still has.
WITH recent AS MATERIALIZED (
    SELECT * FROM feedline.changes WHERE kind = 6 OR (kind = 4 AND reposted)),
queued AS (
    INSERT INTO feedline.sweep_queue SELECT rank FROM recent WHERE kind = 4 ON CONFLICT DO NOTHING),
forgotten AS (
    DELETE FROM feedline.readers r WHERE user_id = ANY (ARRAY(SELECT user_id FROM recent WHERE kind = 6))
       AND NOT EXISTS (SELECT FROM feedline.users WHERE id = r.user_id))
INSERT INTO feedline.revocations
SELECT ('x' || left(encode(sha256(convert_to(user_id, 'UTF8')), 'hex'), 16))::bit(64)::bigint, max(logged_at)
FROM recent WHERE kind = 6 GROUP BY 1;
