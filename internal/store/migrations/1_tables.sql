-- The one clock. Every write locks this row until it commits, so position order is commit order.
CREATE TABLE feedline.clock (
    position   bigint NOT NULL,
    pruned     bigint NOT NULL,           -- changes up to here have left the log
    imported   bigint NOT NULL DEFAULT 0, -- the last bulk load; timelines built before it are misses
    generation text   NOT NULL,           -- part of every Redis key
    lineage    text   NOT NULL            -- feedline.lineage() when the generation began
) WITH (fillfactor = 10);

-- The change log: the queue for workers, and what servers follow.
CREATE TABLE feedline.changes (
    position  bigint      PRIMARY KEY,
    user_key  bigint      NOT NULL DEFAULT 0,
    rank      bigint      NOT NULL DEFAULT 0,
    logged_at timestamptz NOT NULL DEFAULT clock_timestamp(), -- one wrong wall clock moves positions for good
    kind      smallint    NOT NULL,                           -- feed.ChangeKind
    reposted  boolean     NOT NULL DEFAULT false,
    user_id   text        NOT NULL DEFAULT ''
);

-- key = nextval('feedline.user_numbers') * 64 + the id's partition. Rows never change, so reads stay index-only.
CREATE SEQUENCE feedline.user_numbers;
CREATE TABLE feedline.users (
    key bigint NOT NULL,
    id  text COLLATE "C" NOT NULL,
    PRIMARY KEY (key) INCLUDE (id),
    UNIQUE (id)
);

-- What reading leaves behind. It stays out of the log.
CREATE TABLE feedline.readers (
    id          text COLLATE "C" PRIMARY KEY,
    marker_rank bigint,
    marker_seen bigint,
    active_at   timestamptz
) WITH (fillfactor = 80);

-- A deleted post keeps rank, id and deleted, so that neither id nor rank is used again.
CREATE TABLE feedline.posts (
    rank         bigint PRIMARY KEY,
    position     bigint,
    author       bigint,
    created_at   timestamptz,
    fingerprint  bigint, -- of the content it was created with
    edited_at    timestamptz,
    deleted      bigint, -- a position
    reply_author bigint,
    original     bigint, -- the rank of repost_of
    pulled       boolean NOT NULL DEFAULT false,
    id           text COLLATE "C" NOT NULL UNIQUE,
    author_id    text,   -- saves hydration a join
    reply_to     text,
    repost_of    text,
    text         text,
    data         text    -- JSON; jsonb would rewrite numbers and refuse \u0000
);
-- NULLS FIRST is an order that the primary key cannot supply, so the planner can never
-- look for a quiet author's posts by walking everybody's.
CREATE INDEX posts_by_author ON feedline.posts (author, rank NULLS FIRST) WHERE author IS NOT NULL;
CREATE INDEX posts_pulled ON feedline.posts (position) INCLUDE (author, rank) WHERE pulled;
CREATE INDEX posts_by_original ON feedline.posts (original) WHERE original IS NOT NULL;

CREATE TABLE feedline.follows (actor bigint NOT NULL, target bigint NOT NULL, PRIMARY KEY (actor, target));
CREATE TABLE feedline.mutes   (actor bigint NOT NULL, target bigint NOT NULL, PRIMARY KEY (actor, target));
CREATE TABLE feedline.blocks  (actor bigint NOT NULL, target bigint NOT NULL, PRIMARY KEY (actor, target));
CREATE INDEX follows_by_target ON feedline.follows (target, actor);
CREATE INDEX mutes_by_target ON feedline.mutes (target, actor);
CREATE INDEX blocks_by_target ON feedline.blocks (target, actor);

-- Retired user keys. Until swept, their posts and relations are still in the tables above.
CREATE TABLE feedline.erasures (
    key      bigint PRIMARY KEY,
    position bigint NOT NULL,
    swept    bigint -- the head when the last row went
);
CREATE INDEX erasures_by_swept ON feedline.erasures (swept);

-- Fan-out workers that are alive, among which the partitions are shared.
CREATE TABLE feedline.workers (id text PRIMARY KEY, seen_at timestamptz NOT NULL);

-- How far other consumers of the log have got, and which process is running each.
CREATE TABLE feedline.consumers (
    name       text PRIMARY KEY,
    generation text        NOT NULL,
    position   bigint      NOT NULL,
    holder     text        NOT NULL,
    held_until timestamptz NOT NULL
);

INSERT INTO feedline.clock (position, pruned, generation, lineage)
SELECT pos, pos, left(md5(gen_random_uuid()::text), 12), ''
FROM CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint) pos;
