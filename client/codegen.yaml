package: client
output: client.gen.go
generate:
  models: true
  client: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  nullable-type: true # an edit can leave a field alone, set it or clear it
  exclude-tags: [Profiles]
