// Command backend shows an app's backend using Feedline: it writes with
// retries, reads its own writes, and signs a token for a browser.
//
//	FEEDLINE_URL=http://127.0.0.1:8080 FEEDLINE_API_KEY=... go run ./examples/backend
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/feedline/feedline/client"
)

func main() {
	url := cmp.Or(os.Getenv("FEEDLINE_URL"), "http://127.0.0.1:8080")
	if err := run(context.Background(), os.Stdout, url, os.Getenv("FEEDLINE_API_KEY")); err != nil {
		log.Fatal(err)
	}
	if secret := os.Getenv("FEEDLINE_JWT_SECRET"); secret != "" {
		token, err := readerToken(secret, "bob")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("bob's stream: %s/v1/users/bob/timeline/stream?access_token=%s\n", url, token)
	}
}

func run(ctx context.Context, out io.Writer, url, key string) error {
	feeds, err := client.New(url, key, client.WithHTTPClient(&http.Client{Timeout: 15 * time.Second}))
	if err != nil {
		return err
	}
	_, err = retry(ctx, func() (*client.FollowResponse, error) { return feeds.FollowWithResponse(ctx, "bob", "ada") })
	if err != nil {
		return err
	}

	// The id is the app's own, so a repeat cannot make a second post.
	post := client.NewPost{ID: "example-1", Author: "ada", Text: "Hello, Bob"}
	created, err := retry(ctx, func() (*client.CreatePostResponse, error) { return feeds.CreatePostWithResponse(ctx, post) })
	if err != nil {
		return err
	}
	var written client.Position
	if created.StatusCode() == http.StatusCreated {
		written = created.Headers201.FeedlinePosition
	} else {
		written = created.Headers200.FeedlinePosition
	}

	// With the write's position, whichever server answers shows the post.
	timeline, err := retry(ctx, func() (*client.GetTimelineResponse, error) {
		return feeds.GetTimelineWithResponse(ctx, "bob", &client.GetTimelineParams{FeedlineMinPosition: &written})
	})
	if err != nil {
		return err
	}
	for _, post := range timeline.JSON200.Items {
		fmt.Fprintf(out, "%s: %s\n", post.Author, post.Text)
	}
	return nil
}

type response interface {
	StatusCode() int
	GetBody() []byte
}

// retry repeats a call that got no answer or a 5xx. A 4xx would only come again.
func retry[R response](ctx context.Context, call func() (R, error)) (R, error) {
	const tries = 5
	for try := 1; ; try++ {
		r, err := call()
		if err == nil && r.StatusCode() >= http.StatusBadRequest {
			err = fmt.Errorf("feedline answered %d: %s", r.StatusCode(), r.GetBody())
			if r.StatusCode() < http.StatusInternalServerError {
				return r, err
			}
		}
		if err == nil || try == tries {
			return r, err
		}
		select {
		case <-time.After(time.Duration(try) * time.Second):
		case <-ctx.Done():
			return r, ctx.Err()
		}
	}
}

// readerToken lets the user's browser read their timeline for a quarter of an hour.
func readerToken(secret, user string) (string, error) {
	now := time.Now()
	// iat keeps its fraction, which tells a token made just after a user's erasure from one made just before.
	claims := jwt.MapClaims{"sub": user, "iat": float64(now.UnixMicro()) / 1e6, "exp": now.Add(15 * time.Minute).Unix()}
	// The server asks for these two only if it has them set.
	claims["iss"], claims["aud"] = os.Getenv("FEEDLINE_JWT_ISSUER"), os.Getenv("FEEDLINE_JWT_AUDIENCE")
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
}
