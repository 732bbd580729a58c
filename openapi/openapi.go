// Package openapi holds the reference of Feedline's HTTP interface.
package openapi

import _ "embed"

// YAML is the OpenAPI file. The service tests hold real responses to it.
//
//go:embed openapi.yaml
var YAML []byte
