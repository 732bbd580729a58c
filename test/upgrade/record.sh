#!/usr/bin/env bash
# Records what a released Feedline stores and answers, for the upgrade test.
# A recording is made once, with that release's own programs, and never edited.
#
# Usage: record.sh BIN OUT
#   BIN  holds the release's feedline-server and feedctl
#   OUT  gets dump.sql, redis.json, export.jsonl and answers.jsonl
# DATABASE_URL and REDIS_URL must name empty stores. It needs curl, jq, psql, pg_dump and redis-cli.
set -euo pipefail
bin=$1 out=$2
export FEEDLINE_API_KEY=the-recording-service-key FEEDLINE_ADDR=127.0.0.1:18099 FEEDLINE_PULL_THRESHOLD=3
mkdir -p "$out"

"$bin/feedline-server" &
server=$!
trap 'kill "$server"' EXIT
until "$bin/feedline-server" --health 2>/dev/null; do sleep 0.1; done

call() { curl -sS -H "Authorization: Bearer $FEEDLINE_API_KEY" -X "$1" "http://$FEEDLINE_ADDR/v1$2" "${@:3}"; }
write() { call "$@" --fail-with-body -o /dev/null; }
post() { write POST /posts -d "$1"; }
mark() { write PUT "/users/$1/timeline/marker" -d "$(call GET "/users/$1/timeline" | jq '{cursor: .newer}')"; }
sql() { psql "$DATABASE_URL" -qAtc "$1"; }

for pair in ada/bob ada/cy ada/star bob/ada bob/star cy/star cy/ada cy/swept cy/unswept unswept/bob Zo%C3%AB%2F1/ada; do
	write PUT "/users/${pair%/*}/following/${pair##*/}"
done
write PUT /users/bob/mutes/cy
write PUT /users/troll/blocks/ada
for i in 1 2 3; do
	for author in ada bob cy star troll swept unswept; do
		post "{\"id\":\"$author-$i\",\"author\":\"$author\",\"text\":\"post $i\"}"
	done
	[ "$i" != 2 ] || for user in ada cy only-reads; do mark "$user"; done
done
post '{"id":"rich","author":"Zoë/1","text":"two\nlines <b>🦊","data":{"big":9007199254740993,"nul":"\u0000"}}'
post '{"id":"old","author":"bob","history":true,"created_at":"2020-01-01T00:00:00Z"}'
post '{"id":"reply","author":"bob","reply_to":"ada-1","text":"a reply"}'
post '{"id":"reply-to-erased","author":"cy","reply_to":"swept-1","text":"a reply"}'
post '{"id":"repost","author":"cy","repost_of":"rich","data":{"note":"stays"}}'
post '{"id":"repost-of-blocker","author":"bob","repost_of":"troll-1"}'
post '{"id":"repost-of-deleted","author":"bob","repost_of":"troll-2","data":{"note":"must go"}}'
post '{"id":"repost-of-erased","author":"bob","repost_of":"swept-2","data":{"note":"must go"}}'
write PATCH /posts/bob-1 -d '{"text":"edited"}'
write DELETE /posts/troll-2
write DELETE /posts/ada-2
{ echo follower,followee; seq -f 'fan%g,star' 201; } | "$bin/feedctl" import follows -

# One erasure is swept, and one is left waiting for the sweep.
write DELETE /users/swept
until [ "$(sql 'SELECT count(*) FROM feedline.erasures WHERE swept IS NULL')" = 0 ]; do sleep 0.1; done
sql 'ALTER FUNCTION feedline.sweep RENAME TO paused'
write DELETE /users/unswept

# answer records one GET, and prints its body.
answer() {
	local reply
	reply=$(call GET "$1" -w '%{http_code}')
	jq -nc --arg path "/v1$1" --argjson status "${reply: -3}" --arg body "${reply%???}" '$ARGS.named' >>"$out/answers.jsonl"
	echo "${reply%???}"
}
# walk records each page of a list, and a refresh from each.
walk() {
	local page cursor=
	while page=$(answer "$1?limit=$2&cursor=$cursor"); do
		newer=$(jq -r '.newer // empty' <<<"$page") cursor=$(jq -r '.older // empty' <<<"$page")
		[ -z "$newer" ] || answer "$1?limit=$2&cursor=$newer" >/dev/null
		[ -n "$cursor" ] || break
	done
}
: >"$out/answers.jsonl"
for user in ada bob cy Zo%C3%AB%2F1 troll swept unswept only-reads; do
	for list in timeline posts following followers mutes blocks; do walk "/users/$user/$list" 4; done
	answer "/users/$user/timeline/marker" >/dev/null
done
walk /users/star/followers 150
for id in $(sql 'SELECT id FROM feedline.posts ORDER BY rank'); do answer "/posts/$id" >/dev/null; done

sleep 2 # for fan-out, and for the readers' activity to be saved
kill "$server" && wait "$server"
trap - EXIT
sql 'ALTER FUNCTION feedline.paused RENAME TO sweep'
"$bin/feedctl" export >"$out/export.jsonl"
pg_dump "$DATABASE_URL" --schema feedline --no-owner --inserts --rows-per-insert 1000 | grep -vE '^(\\|--|$)' >"$out/dump.sql"
# Each key as the command that makes it, with every argument in hexadecimal.
redis-cli -u "$REDIS_URL" --raw EVAL '
	local commands = {}
	for _, key in ipairs(redis.call("KEYS", "*")) do
		local command = {"ZADD", key}
		if redis.call("TYPE", key).ok == "string" then
			command = {"SET", key, redis.call("GET", key)}
		else
			for _, rank in ipairs(redis.call("ZRANGE", key, 0, -1)) do table.insert(command, rank); table.insert(command, rank) end
		end
		for i, word in ipairs(command) do command[i] = word:gsub(".", function(c) return string.format("%02x", c:byte()) end) end
		table.insert(commands, command)
	end
	return cjson.encode(commands)' 0 >"$out/redis.json"
