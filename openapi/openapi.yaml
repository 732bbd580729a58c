openapi: 3.0.3
info:
  title: Feedline
  version: "1"
  description: |
    Home timelines for an existing app, with the app's own user and post ids.

    **Credentials.** Send `Authorization: Bearer` with the service key, which may do everything, or
    with a reader token, which reaches only its own user's timeline.

    **Ids** are 1 to 255 bytes of UTF-8 without control characters, other than `.` and `..`. They are
    compared exactly, and percent-encoded in paths. Users need no registration.

    **Retries.** Every write may be repeated, except a create without an `id`. After a 503 or a lost
    connection the write may or may not have happened: send it again.

    **Reading your writes.** A write shows in the next read on the server that took it. To be sure of
    it on another, send its `Feedline-Position` back as `Feedline-Min-Position`.

    **Bodies** are JSON objects of at most 256 KiB. Answers leave out absent fields, and may gain
    new ones. An unknown field is refused, and so is an unknown or repeated query parameter.
servers:
  - url: /
security:
  - serviceKey: []
tags:
  - {name: Posts, description: "Posts, replies and reposts."}
  - {name: Relations, description: "Follows, mutes and blocks, and erasing a user."}
  - {name: Timeline, description: What a reader sees.}
  - {name: Server, description: "Health, metrics and this file."}
  - {name: Profiles, description: "For `go tool pprof`. They follow Go, and may change with any release."}

paths:
  /v1/posts:
    post:
      operationId: createPost
      tags: [Posts]
      summary: Create a post, a reply or a repost
      description: |
        A post is placed by its arrival, whatever its `created_at`, so one that is sent late still
        reaches streams and unread counts. With `history` it is placed by `created_at` instead.

        Other content under a known `id` is a 409. A deleted or erased id is a 410, also as `reply_to`
        or `repost_of`; an unknown one there is a 404. Blocks and repeats do not refuse a reply or a
        repost: timelines hide them.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewPost"}
      responses:
        "201":
          description: The new post.
          headers:
            Feedline-Position: {$ref: "#/components/headers/Position"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Post"}
        "200":
          description: This create was made before. Nothing changed; the post is as it is now, edits included.
          headers:
            Feedline-Position: {$ref: "#/components/headers/Position"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Post"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Gone"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/posts/{id}:
    parameters:
      - {name: id, in: path, required: true, description: The post's id., schema: {$ref: "#/components/schemas/ID"}}
    get:
      operationId: getPost
      tags: [Posts]
      summary: Get a post
      description: Needs no credentials if the server has `FEEDLINE_PUBLIC_POSTS=true`.
      parameters:
        - $ref: "#/components/parameters/IfNoneMatch"
        - $ref: "#/components/parameters/MinPosition"
      responses:
        "200":
          description: The post.
          headers:
            ETag: {$ref: "#/components/headers/ETag"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Post"}
        "304": {$ref: "#/components/responses/NotModified"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Gone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    patch:
      operationId: editPost
      tags: [Posts]
      summary: Edit a post
      description: The post keeps its place and gains `edited_at`. Its reposts show the edit too.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PostEdit"}
      responses:
        "200":
          description: The post as edited.
          headers:
            Feedline-Position: {$ref: "#/components/headers/Position"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Post"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Gone"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: deletePost
      tags: [Posts]
      summary: Delete a post
      description: >-
        Its text and data leave the database, its reposts leave every timeline, and its id is never
        used again. Deleting a repost undoes it. Deleting an unknown id does nothing.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/posts:
    get:
      operationId: listPosts
      tags: [Posts]
      summary: Page one author's posts
      description: >-
        All of the author's posts, replies and reposts, paged like a timeline. Needs no credentials
        if the server has `FEEDLINE_PUBLIC_POSTS=true`.
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/IfNoneMatch"
        - $ref: "#/components/parameters/MinPosition"
      responses:
        "200": {$ref: "#/components/responses/Posts"}
        "304": {$ref: "#/components/responses/NotModified"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/users/{user}:
    delete:
      operationId: eraseUser
      tags: [Relations]
      summary: Erase a user
      description: >-
        The user's posts, relations in both directions and marker are gone from the next read, and
        their rows are removed in the background. The user's id may be used again, for a new and
        empty user; the ids of their posts may not. Their streams end, and the reader tokens that were
        issued before now are revoked.
      parameters:
        - $ref: "#/components/parameters/User"
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/followers:
    get:
      operationId: listFollowers
      tags: [Relations]
      summary: Page those who follow a user
      description: Users whom Feedline met most recently come first.
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/MinPosition"
      responses:
        "200": {$ref: "#/components/responses/Users"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/following:
    get:
      operationId: listFollowing
      tags: [Relations]
      summary: Page those whom a user follows
      description: Users whom Feedline met most recently come first.
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/MinPosition"
      responses:
        "200": {$ref: "#/components/responses/Users"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/following/{other}:
    parameters:
      - $ref: "#/components/parameters/User"
      - $ref: "#/components/parameters/Other"
    put:
      operationId: follow
      tags: [Relations]
      summary: Follow a user
      description: >-
        All of the other's posts, however old, join the timeline. A block in either direction
        refuses the follow with 409 `blocked`.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: unfollow
      tags: [Relations]
      summary: Stop following a user
      description: >-
        The other's posts and reposts leave the timeline on the next read.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/mutes:
    get:
      operationId: listMutes
      tags: [Relations]
      summary: Page those whom a user mutes
      description: Users whom Feedline met most recently come first.
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/MinPosition"
      responses:
        "200": {$ref: "#/components/responses/Users"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/mutes/{other}:
    parameters:
      - $ref: "#/components/parameters/User"
      - $ref: "#/components/parameters/Other"
    put:
      operationId: mute
      tags: [Relations]
      summary: Mute a user
      description: >-
        Hides the other's posts, reposts of them and replies to them. Follows are left as they are.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: unmute
      tags: [Relations]
      summary: Stop muting a user
      description: >-
        Everything that the mute hid returns to its place.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/blocks:
    get:
      operationId: listBlocks
      tags: [Relations]
      summary: Page those whom a user blocks
      description: Users whom Feedline met most recently come first.
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/MinPosition"
      responses:
        "200": {$ref: "#/components/responses/Users"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/blocks/{other}:
    parameters:
      - $ref: "#/components/parameters/User"
      - $ref: "#/components/parameters/Other"
    put:
      operationId: block
      tags: [Relations]
      summary: Block a user
      description: >-
        Hides each user from the other as a mute would, ends their follows both ways and refuses
        new ones.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: unblock
      tags: [Relations]
      summary: Stop blocking a user
      description: >-
        The follows that the block ended are not restored.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/users/{user}/timeline:
    get:
      operationId: getTimeline
      tags: [Timeline]
      summary: Page a home timeline
      description: |
        A timeline holds the posts of the reader and of everyone the reader follows now, however old,
        except:

        1. a deleted post, or a repost of one;
        2. a post whose author, original's author or replied-to author the reader mutes or blocks, or
           is blocked by;
        3. a reply, unless it is by the reader, or answers the reader, its own author or someone the
           reader follows;
        4. a repost whose original, or another repost of it, is among the 40 entries
           (`FEEDLINE_REPOST_WINDOW`) that come just before it in time, counting those that pass
           rules 1 to 3.

        A repost of a reply counts as a repost, not as a reply. An unknown user has an empty timeline.
      security: [{serviceKey: []}, {readerToken: []}]
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/IfNoneMatch"
        - $ref: "#/components/parameters/MinPosition"
      responses:
        "200": {$ref: "#/components/responses/Posts"}
        "304": {$ref: "#/components/responses/NotModified"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/timeline/stream:
    get:
      operationId: streamTimeline
      tags: [Timeline]
      summary: Follow a timeline live
      description: |
        Server-sent events, from `Last-Event-ID`, else from `cursor`, else from now.

        | Event | Data | Meaning |
        |---|---|---|
        | `post` | The post | It has joined the timeline. The event's id is a `newer` cursor |
        | `edit` | The post | It, or the one it reposts, was edited |
        | `delete` | `{"id":"p1"}` | It, or the one it reposts, was deleted |
        | `resync` | `{}` | Edits or deletes cannot be replayed: reload what is on screen. The stream goes on |

        Posts come oldest first, and across a resume none is missed or repeated. An `edit` or a
        `delete` may come twice, or name a post that the client does not hold. Erasing a followed user
        sends `resync`, and reposts of an erased user's posts get `delete`. Posts placed in the past
        by `history` or an import are not sent. A heartbeat is a comment with a fresh id.

        The server ends the stream when the token expires, when the user is erased, when it shuts down,
        and when the client stops reading. Past a cap on open streams, for the user or the server, the answer is 503.
      security: [{serviceKey: []}, {readerToken: []}, {readerTokenInQuery: []}]
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/MinPosition"
        - name: cursor
          in: query
          description: The `newer` cursor of the page on screen.
          schema: {$ref: "#/components/schemas/Cursor"}
        - name: Last-Event-ID
          in: header
          description: The last id received. A browser's `EventSource` sends it by itself.
          schema: {$ref: "#/components/schemas/Cursor"}
      responses:
        "200":
          description: The open stream.
          content:
            text/event-stream:
              schema: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/timeline/marker:
    parameters:
      - $ref: "#/components/parameters/User"
    get:
      operationId: getMarker
      tags: [Timeline]
      summary: Get where the reader stopped
      description: As a timeline's `cursor`, the marker gives the oldest unread posts.
      security: [{serviceKey: []}, {readerToken: []}]
      parameters:
        - $ref: "#/components/parameters/MinPosition"
      responses:
        "200":
          description: The marker.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Marker"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      operationId: setMarker
      tags: [Timeline]
      summary: Record where the reader stopped
      description: >-
        The marker only moves forward, so several devices may set it in any order. An id that no post or
        relation has named yet gets no marker, and the answer's `cursor` is null.
      security: [{serviceKey: []}, {readerToken: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewMarker"}
      responses:
        "200":
          description: The marker as it now stands, which may be ahead of the one sent.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Marker"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/timeline/unread:
    get:
      operationId: getUnread
      tags: [Timeline]
      summary: Count the posts since the marker
      description: The reader's own posts do not count. With no marker, the whole timeline is unread.
      security: [{serviceKey: []}, {readerToken: []}]
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/MinPosition"
      responses:
        "200":
          description: The count.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Unread"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/users/{user}/timeline/explain/{post}:
    get:
      operationId: explainPost
      tags: [Timeline]
      summary: Say why a post is or is not in a timeline
      description: It can reveal who blocks the reader, so it takes only the service key. It does not warm the timeline.
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/MinPosition"
        - {name: post, in: path, required: true, description: The post's id., schema: {$ref: "#/components/schemas/ID"}}
      responses:
        "200":
          description: The verdict.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Explanation"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /healthz:
    get:
      operationId: getHealth
      tags: [Server]
      summary: Check that the process is alive
      description: It asks neither store.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [Server]
      summary: Check that the server should get traffic
      description: It fails during shutdown, and while the server cannot follow Postgres. Redis plays no part.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /metrics:
    get:
      operationId: getMetrics
      tags: [Server]
      summary: Get Prometheus metrics
      description: No label holds a user's or a post's id.
      responses:
        "200":
          description: This process's metrics.
          content:
            text/plain:
              schema: {type: string}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      tags: [Server]
      summary: Get this file
      description: It describes the version of the server that sends it.
      security: []
      responses:
        "200":
          description: The OpenAPI file.
          content:
            application/yaml: {}
  /debug/pprof/profile:
    get:
      operationId: getCPUProfile
      tags: [Profiles]
      summary: Profile the CPU
      parameters:
        - {name: seconds, in: query, description: How long to sample., schema: {type: integer, default: 30}}
      responses:
        "200": {$ref: "#/components/responses/Profile"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /debug/pprof/heap:
    get:
      operationId: getHeapProfile
      tags: [Profiles]
      summary: Profile the memory in use
      responses:
        "200": {$ref: "#/components/responses/Profile"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /debug/pprof/allocs:
    get:
      operationId: getAllocationProfile
      tags: [Profiles]
      summary: Profile past allocations
      responses:
        "200": {$ref: "#/components/responses/Profile"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /debug/pprof/goroutine:
    get:
      operationId: getGoroutineProfile
      tags: [Profiles]
      summary: Profile the goroutines
      responses:
        "200": {$ref: "#/components/responses/Profile"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

components:
  securitySchemes:
    serviceKey:
      type: http
      scheme: bearer
      description: One of the keys in `FEEDLINE_API_KEY`. Keep it in your backend.
    readerToken:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: >-
        A JWT with `exp`, whose `sub` is the user in the path. It is signed with HS256 and
        `FEEDLINE_JWT_SECRET`, or with a key published at `FEEDLINE_JWKS_URL`. Give it an `iat`: erasing a
        user revokes the tokens issued before that, and for a day those that have none.
    readerTokenInQuery:
      type: apiKey
      in: query
      name: access_token
      description: A reader token, for `EventSource`, which sets no headers. The service key is refused here.

  parameters:
    User:
      name: user
      in: path
      required: true
      description: The user's id.
      schema: {$ref: "#/components/schemas/ID"}
    Other:
      name: other
      in: path
      required: true
      description: The other user's id. Oneself is a 400.
      schema: {$ref: "#/components/schemas/ID"}
    Limit:
      name: limit
      in: query
      description: How many items make a full page.
      schema: {type: integer, minimum: 1, maximum: 200, default: 50}
    Cursor:
      name: cursor
      in: query
      description: A cursor from an earlier page of the same list. Without one, the first page.
      schema: {$ref: "#/components/schemas/Cursor"}
    IfNoneMatch:
      name: If-None-Match
      in: header
      description: The `ETag` of an answer that the client still holds.
      schema: {type: string}
    MinPosition:
      name: Feedline-Min-Position
      in: header
      description: A write's `Feedline-Position`. The read sees that write, or gets 503 `behind` after 1 s.
      schema: {$ref: "#/components/schemas/Position"}

  headers:
    Position:
      required: true
      description: Where the change log stood after this write, also if it changed nothing.
      schema: {$ref: "#/components/schemas/Position"}
    ETag:
      required: true
      description: A weak tag for `If-None-Match`.
      schema: {type: string}

  responses:
    Done:
      description: Done, or already so.
      headers:
        Feedline-Position: {$ref: "#/components/headers/Position"}
    Posts:
      description: A page of posts.
      headers:
        ETag: {$ref: "#/components/headers/ETag"}
        Link:
          required: true
          description: The `older` cursor as `rel="next"`, unless it is null, and `newer` as `rel="prev"`.
          schema: {type: string}
        Feedline-Source:
          required: true
          description: What served the page. The posts are the same whichever it is.
          schema: {type: string, enum: [cache, rebuild, postgres]}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Page"}
    Users:
      description: A page of users.
      headers:
        Link:
          description: The `older` cursor as `rel="next"`, unless it is null.
          schema: {type: string}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/UserPage"}
    NotModified:
      description: The answer that the client holds is still good.
      headers:
        ETag: {$ref: "#/components/headers/ETag"}
    Profile:
      description: A profile in pprof's format.
      content:
        application/octet-stream: {}
    Healthy:
      description: All is well.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Health"}
    Invalid:
      description: >-
        `invalid`: a field, parameter or header is wrong or past its limit. Nothing changed.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unauthorized:
      description: >-
        `unauthorized`: the credential is missing, wrong or expired, or its user has been erased.
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Forbidden:
      description: >-
        `forbidden`: a reader token was used for another user, or where only the service key will do.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    NotFound:
      description: >-
        `not_found`: no post has this id.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Conflict:
      description: >-
        `conflict`: the id belongs to a post with other content or another `created_at`. `blocked`: one user blocks the other.
        `limit_reached`: the user has 10,000 (`FEEDLINE_MAX_RELATIONS`) of this relation.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Gone:
      description: >-
        `gone`: the post, or the one it reposts, was deleted or its author erased.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    TooLarge:
      description: >-
        `too_large`: the body is over 256 KiB.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    TooManyRequests:
      description: >-
        `too_many_requests`: too many requests for this user are waiting for Postgres. Nothing changed.
      headers:
        Retry-After: {required: true, description: Seconds to wait., schema: {type: integer}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Internal:
      description: >-
        `internal`: a fault in the server, whose log has the cause.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unavailable:
      description: >-
        `overloaded`: too much work is waiting. `stream_limit`: too many streams are open. `behind`: the server has
        not caught up with the change log. `unavailable`: Postgres or the JWKS has failed, as `detail` says, or the
        server is shutting down.
      headers:
        Retry-After: {required: true, description: Seconds to wait., schema: {type: integer}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    ID:
      description: 1 to 255 bytes of UTF-8 without control characters, other than `.` and `..`.
      type: string
      minLength: 1
      maxLength: 255
      x-go-type-skip-optional-pointer: true
    GivenID:
      description: An id in a request's body. An integer is taken as its digits, and comes back as a string.
      oneOf:
        - $ref: "#/components/schemas/ID"
        - type: integer
      x-go-type: string
      x-go-type-skip-optional-pointer: true
    Cursor:
      description: An opaque place in a list, safe in a URL. It does not expire, and works on any server.
      type: string
    Position:
      description: A place in the change log. A later write never has a smaller one.
      type: integer
      format: int64
      minimum: 0
    Data:
      description: >-
        Any JSON object of at most 32 KiB and 32 levels. It comes back with the same values, large
        numbers included.
      type: object
      additionalProperties: true
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true

    NewPost:
      description: A post to create.
      type: object
      required: [author]
      additionalProperties: false
      example: {id: p1, author: ada, text: hello, data: {image: a.png}}
      properties:
        id:
          description: Generated if absent. Give one, so that the create can be retried.
          allOf: [$ref: "#/components/schemas/GivenID"]
          x-go-type-skip-optional-pointer: true
        author: {$ref: "#/components/schemas/GivenID"}
        text:
          description: Any text without NUL.
          type: string
          maxLength: 20000
          x-go-type-skip-optional-pointer: true
        data: {$ref: "#/components/schemas/Data"}
        created_at:
          description: From 1970 to 5 minutes ahead, kept to the microsecond. Now, if absent.
          type: string
          format: date-time
        history:
          description: Place the post by `created_at`, which is then required.
          type: boolean
          x-go-type-skip-optional-pointer: true
        reply_to:
          description: The post that this one answers.
          allOf: [$ref: "#/components/schemas/GivenID"]
          x-go-type-skip-optional-pointer: true
        repost_of:
          description: The post to repost, or a repost of it. A repost has no `text` and no `reply_to`.
          allOf: [$ref: "#/components/schemas/GivenID"]
          x-go-type-skip-optional-pointer: true
    PostEdit:
      description: A field that is given is replaced whole, and null clears it.
      type: object
      minProperties: 1
      additionalProperties: false
      properties:
        text: {type: string, maxLength: 20000, nullable: true}
        data: {type: object, additionalProperties: true, nullable: true, x-go-type: json.RawMessage}
    Post:
      description: A post, a reply or a repost.
      type: object
      required: [id, author, created_at]
      example: {id: p1, author: ada, text: hello, data: {image: a.png}, created_at: "2027-01-02T10:00:00.123456Z"}
      properties:
        id: {$ref: "#/components/schemas/ID"}
        author: {$ref: "#/components/schemas/ID"}
        text:
          description: Exactly as it was sent. Escape it before putting it in HTML.
          type: string
          x-go-type-skip-optional-pointer: true
        data: {$ref: "#/components/schemas/Data"}
        created_at: {type: string, format: date-time, description: In UTC.}
        edited_at: {type: string, format: date-time, description: "The last edit, in UTC."}
        reply_to: {$ref: "#/components/schemas/ID"}
        repost_of: {$ref: "#/components/schemas/ID"}
        original: {$ref: "#/components/schemas/Post"}
    Page:
      description: >-
        A stretch of a timeline. It is short only at an end, or after 10,000 hidden posts in a row, and
        then its cursor goes on.
      type: object
      required: [items, older, newer, has_newer]
      properties:
        items:
          description: Newest first. A repost carries its current `original`.
          type: array
          items: {$ref: "#/components/schemas/Post"}
        older:
          description: >-
            The cursor for the posts before this page. It is null only at the end of history. A page
            reached by `newer` always has one, which may lead to an empty page.
          type: string
          nullable: true
        newer:
          description: >-
            The cursor for the posts right after this page. Following it until `has_newer` is false
            gives every later post once. It also starts a stream and sets the marker.
          type: string
        has_newer:
          description: Whether `newer` has more to give now.
          type: boolean
    UserPage:
      description: A stretch of a list of users.
      type: object
      required: [items, older]
      properties:
        items:
          type: array
          items: {$ref: "#/components/schemas/ListedUser"}
        older: {type: string, nullable: true, description: "The cursor for the next page, or null at the end."}
    ListedUser:
      description: A user in a list.
      type: object
      required: [id]
      properties:
        id: {$ref: "#/components/schemas/ID"}
    NewMarker:
      description: Where the reader has stopped.
      type: object
      required: [cursor]
      additionalProperties: false
      properties:
        cursor: {type: string, description: "A page's `newer` cursor, or a stream event's id."}
    Marker:
      description: Where the reader stopped.
      type: object
      required: [cursor]
      properties:
        cursor: {type: string, nullable: true, description: "A `newer` cursor, or null if none was ever set."}
    Unread:
      description: How many of other people's entries in the timeline are newer than the marker.
      type: object
      required: [count, more]
      properties:
        count: {type: integer, minimum: 0, maximum: 500}
        more: {type: boolean, description: "There may be others: counting stopped at 500, or gave up among tens of thousands of hidden posts."}
    Explanation:
      description: Why a post is or is not in a timeline.
      type: object
      required: [visible, reason, detail, delivery]
      properties:
        visible: {type: boolean}
        reason:
          description: The first rule that hides the post, or `visible`.
          type: string
          enum: [visible, deleted, blocked, muted, not_followed, reply_rule, repost_window]
        detail: {type: string, description: The reason as a sentence.}
        delivery:
          description: |
            Where a read would find the post. A visible one is shown in every case.

            - `cached`: in the reader's timeline in Redis.
            - `pulled`: its author has many followers, so it is merged in at read time.
            - `awaiting_fanout`: in the change log, which workers have yet to apply.
            - `postgres`: the timeline is cold, or the post is older than its cached part.
            - `none`: the reader does not follow the author, or the post is deleted.
          type: string
          enum: [cached, pulled, awaiting_fanout, postgres, none]
    Health:
      description: A passed check.
      type: object
      required: [status]
      properties:
        status: {type: string, example: ok}
    Problem:
      description: An error, as RFC 9457 has it. An unknown path is 404 `no_route`, and a wrong method 405 `method_not_allowed`.
      type: object
      required: [title, status, code, detail]
      example: {title: Bad Request, status: 400, code: invalid, detail: limit must be a whole number from 1 to 200}
      properties:
        title: {type: string, description: The status in words.}
        status: {type: integer}
        code:
          description: The cause, for programs. It is stable.
          type: string
          enum: [invalid, unauthorized, forbidden, not_found, no_route, method_not_allowed, conflict, blocked,
                 limit_reached, gone, too_large, too_many_requests, internal, overloaded, stream_limit, behind, unavailable]
        detail: {type: string, description: "The field at fault and how to fix it, for people. Its wording may change."}
