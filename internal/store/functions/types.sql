-- The words that Go and SQL share.

CREATE TYPE feedline.op AS ENUM ('create_post', 'edit_post', 'delete_post', 'relate', 'unrelate', 'erase_user');

-- One write. A field that an op does not use, or that is false, is NULL. See request.go, and import_posts, which relies on this order.
CREATE TYPE feedline.request AS (
    op feedline.op, relation text, id text,
    actor text, actor_partition int, target text, target_partition int,
    keep_text boolean, text text, keep_data boolean, data text,
    created_at timestamptz, history boolean, reply_to text, repost_of text, fingerprint bigint,
    parent_id text, -- the post that must exist for this one to be created
    -- For an import. An exported reply has the author that it answers in target, and a deleted post has no actor.
    "row" int, rank bigint, edited_at timestamptz,
    id_is_free boolean -- it has just been looked up; if it has been taken since, the unique index fails the statement
);

-- All but the first two are refusals. A refusal is no exception, which would fail the other writes in the transaction.
CREATE TYPE feedline.result AS ENUM (
    'applied', 'unchanged',
    'unknown_post', 'gone_post', 'unknown_parent', 'gone_parent', 'other_content', 'other_date', 'text_on_repost',
    'blocked', 'limit_reached'
);

-- What became of a write. head is the log's position afterwards.
CREATE TYPE feedline.outcome AS (result feedline.result, head bigint, rank bigint, created_at timestamptz);

CREATE FUNCTION feedline.make_outcome(result feedline.result, head bigint, rank bigint DEFAULT NULL, created_at timestamptz DEFAULT NULL)
RETURNS feedline.outcome LANGUAGE sql IMMUTABLE RETURN (result, head, rank, created_at)::feedline.outcome;

-- The rows of an imported chunk that had one result.
CREATE TYPE feedline.rows_by_result AS (result feedline.result, rows int[]);

CREATE TYPE feedline.change_kind AS ENUM (
    'posted', 'posted_pulled', 'edited', 'deleted', 'related', 'erased', 'imported_posts', 'imported_relations', 'new_generation', 'swept'
);

-- The number under which a kind of change is stored, which is feed.ChangeKind.
CREATE FUNCTION feedline.kind(name feedline.change_kind) RETURNS smallint LANGUAGE sql IMMUTABLE RETURN CASE name
    WHEN 'posted' THEN 1 WHEN 'posted_pulled' THEN 2 WHEN 'edited' THEN 3 WHEN 'deleted' THEN 4 WHEN 'related' THEN 5 WHEN 'erased' THEN 6
    WHEN 'imported_posts' THEN 7 WHEN 'imported_relations' THEN 8 WHEN 'new_generation' THEN 9 WHEN 'swept' THEN 10
END;
