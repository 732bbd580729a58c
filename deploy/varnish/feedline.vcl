# Varnish in front of Feedline. It needs the xkey module (Debian: varnish-modules).
# Set both backends and the purgers below, and give every Feedline process
# FEEDLINE_PUBLIC_POSTS=true and FEEDLINE_VARNISH_URLS.
vcl 4.1;

import std;
import xkey;

backend feedline {
    .host = "127.0.0.1";
    .port = "8080";
}

# The same address again. Each stream holds one of Varnish's worker threads, of
# which there are 10,000 by default, so streams may take only half. To carry all
# of FEEDLINE_MAX_STREAMS, raise this with thread_pool_max, or route streams
# around Varnish.
backend streams {
    .host = "127.0.0.1";
    .port = "8080";
    .max_connections = 5000;
}

# Where Feedline's servers and workers run.
acl purgers {
    "127.0.0.1";
    "::1";
}

sub vcl_recv {
    if (req.method == "PURGE") {
        # A second address means that a proxy, which may itself be on the list, passed on somebody's request.
        if (client.ip !~ purgers || req.http.X-Forwarded-For ~ ",") {
            return (synth(403));
        }
        if (!req.http.Xkey-Purge) {
            return (synth(400));
        }
        return (synth(200, "Purged " + xkey.purge(req.http.Xkey-Purge)));
    }
    # Streams never end, so they must not be stored on their way through.
    if (req.url ~ "^/v1/users/[^/]+/timeline/stream(\?|$)") {
        set req.backend_hint = streams;
        return (pipe);
    }
    if (req.method != "GET" || req.http.Feedline-Min-Position || req.url !~ "^/v1/(posts/[^/?]+|users/[^/?]+/posts)(\?|$)") {
        return (pass);
    }
    return (hash);
}

# Only what Feedline has tagged is kept, and no longer than it says.
sub vcl_backend_response {
    if (bereq.uncacheable) {
        return (deliver);
    }
    set beresp.grace = 0s;
    if (beresp.status == 200 && beresp.http.Surrogate-Key) {
        set beresp.http.xkey = beresp.http.Surrogate-Key;
        set beresp.ttl = std.duration(regsub(beresp.http.Surrogate-Control, "^max-age=(\d+)$", "\1s"), 0s);
    } else {
        # Remember only that requests for this need not wait for one another.
        set beresp.uncacheable = true;
        set beresp.ttl = 10s;
    }
    unset beresp.http.Surrogate-Key;
    unset beresp.http.Surrogate-Control;
    return (deliver);
}

sub vcl_deliver {
    unset resp.http.xkey;
    if (obj.hits > 0) {
        set resp.http.X-Cache = "HIT";
    } else {
        set resp.http.X-Cache = "MISS";
    }
}
