package service

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"

	"github.com/feedline/feedline/openapi"
)

// reference is the OpenAPI file with its objects closed, so that an undocumented field fails too.
var reference = func() *openapi3.T {
	doc, err := openapi3.NewLoader().LoadFromData(openapi.YAML)
	if err != nil {
		panic(err)
	}
	for _, schema := range doc.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return doc
}()

var operations = func() (all []*routers.Route) {
	for path, item := range reference.Paths.Map() {
		for method, operation := range item.Operations() {
			all = append(all, &routers.Route{Spec: reference, Path: path, PathItem: item, Method: method, Operation: operation})
		}
	}
	return all
}()

// operationOf matches the path as it was sent, where an id's slash is no separator.
func operationOf(request *http.Request) *routers.Route {
	sent := strings.Split(request.URL.EscapedPath(), "/")
	fits := func(template, segment string) bool {
		return template == segment || (strings.HasPrefix(template, "{") && segment != "")
	}
	for _, op := range operations {
		if op.Method == request.Method && slices.EqualFunc(strings.Split(op.Path, "/"), sent, fits) {
			return op
		}
	}
	return nil
}

// contract is a transport that fails the test at any answer which the file does not describe.
type contract struct {
	*http.Transport
	t         *testing.T
	succeeded sync.Map // of operation ids
}

func (c *contract) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.Transport.RoundTrip(request)
	if err != nil || request.Method == http.MethodOptions || request.Method == http.MethodHead {
		return response, err
	}
	var body []byte
	endless := response.Header.Get("Content-Type") == "text/event-stream"
	if !endless {
		defer response.Body.Close()
		if body, err = io.ReadAll(response.Body); err != nil {
			return nil, err
		}
		response.Body = io.NopCloser(bytes.NewReader(body))
	}
	op := operationOf(request)
	if op == nil {
		assert.Contains(c.t, []int{404, 405}, response.StatusCode, "%s %s is not in the file", request.Method, request.URL.Path)
		return response, nil
	}
	input := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: op},
		Status:                 response.StatusCode, Header: response.Header,
		Options: &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: endless},
	}
	assert.NoError(c.t, openapi3filter.ValidateResponse(context.Background(), input.SetBodyBytes(body)),
		"%s answered %d", op.Operation.OperationID, response.StatusCode)
	if response.StatusCode < http.StatusMultipleChoices {
		c.succeeded.Store(op.Operation.OperationID, true)
	}
	return response, nil
}
