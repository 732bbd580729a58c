// Package client calls a Feedline server. All but New is generated from the
// server's OpenAPI file.
//
// A method's error means that no answer came. Any answer, a refusal included,
// is in the response: check its StatusCode, or the field for the status you expect.
package client

import (
	"context"
	"net/http"
)

//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config codegen.yaml ../openapi/openapi.yaml

// New returns a client of the server at baseURL. key is the service key or a reader token.
func New(baseURL, key string, options ...ClientOption) (*ClientWithResponses, error) {
	authorize := WithRequestEditorFn(func(_ context.Context, request *http.Request) error {
		request.Header.Set("Authorization", "Bearer "+key)
		return nil
	})
	return NewClientWithResponses(baseURL, append([]ClientOption{authorize}, options...)...)
}
