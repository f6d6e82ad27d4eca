# Generated from operator/evalop/api by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: modelendpoints.evalop.dev
spec:
  group: evalop.dev
  scope: Namespaced
  names:
    kind: ModelEndpoint
    plural: modelendpoints
    singular: modelendpoint
    shortNames:
    - modelep
    - modeleps
    categories:
    - evalop
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: API
      type: string
      jsonPath: .spec.api
    - name: URL
      type: string
      jsonPath: .spec.url
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: 'An account with a model provider: one URL, key and set of limits,
          for any number of models.'
        properties:
          spec:
            description: How to reach the provider. A run copies this when it starts.
            properties:
              api:
                default: openai-chat
                description: The API that the server speaks. guard is for a guard's
                  own service.
                enum:
                - openai-chat
                - openai-responses
                - anthropic
                - guard
                type: string
              url:
                description: Base URL of the API, such as http://vllm.models:8000/v1,
                  with no credentials, and no query but Azure's api-version.
                maxLength: 2048
                minLength: 1
                pattern: ^https?://[^/?#@\s]+(/[^?#\s]*)?(\?api-version=[-.a-zA-Z0-9]+)?$
                type: string
              apiKeySecretRef:
                description: Where the API key is. The Secret must be in this namespace,
                  and have the annotation evalop.dev/endpoint-url set to this endpoint's
                  url. Leave it out for a server that needs no key.
                properties:
                  name:
                    description: Name of the Secret.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  key:
                    description: Key within the Secret.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                required:
                - name
                - key
                type: object
              maxTokensField:
                default: max_tokens
                description: For openai-chat, the request field that limits a reply's
                  length. A model that refuses max_tokens and asks for the other is
                  given that.
                enum:
                - max_completion_tokens
                - max_tokens
                type: string
              headers:
                additionalProperties:
                  maxLength: 1024
                  minLength: 1
                  pattern: ^[ -~]+$
                  type: string
                description: Sent with every call, such as anthropic-beta. Results
                  keep only their names.
                maxProperties: 16
                type: object
                x-kubernetes-validations:
                - message: must be plain header names, and not Host, Content-*, or
                    a key, which belongs in apiKeySecretRef
                  rule: self.all(name, name.matches('^[A-Za-z][-A-Za-z0-9_]{0,63}$')
                    && !name.matches('(?i)^(authorization|x-api-key|host|connection|transfer-encoding|content-.*)$'))
              secretHeaders:
                additionalProperties:
                  properties:
                    name:
                      description: Name of the Secret.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    key:
                      description: Key within the Secret.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[-._a-zA-Z0-9]+$
                      type: string
                  required:
                  - name
                  - key
                  type: object
                description: Headers whose values are in Secrets, such as Azure's
                  api-key. Each Secret is as for apiKeySecretRef.
                maxProperties: 16
                type: object
                x-kubernetes-validations:
                - message: must be plain header names, and not Host or Content-*
                  rule: self.all(name, name.matches('^[A-Za-z][-A-Za-z0-9_]{0,63}$')
                    && !name.matches('(?i)^(host|connection|transfer-encoding|content-.*)$'))
              limits:
                description: Shared fairly by all runs that use the endpoint. A change
                  applies to running ones. Left out, evalop finds what the server
                  can take.
                properties:
                  concurrency:
                    description: Most calls in flight.
                    maximum: 100000
                    minimum: 1
                    type: integer
                  requestsPerMinute:
                    description: Calls are spaced evenly.
                    maximum: 10000000
                    minimum: 1
                    type: integer
                  tokensPerMinute:
                    description: Input and output together.
                    maximum: 2147483647
                    minimum: 100
                    type: integer
                type: object
              promptCaching:
                description: 'Whether to ask the provider to cache prompts, where
                  it must be asked. Default: true.'
                type: boolean
              requestTimeout:
                default: 10m
                description: How long to wait for one reply.
                maxLength: 24
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 1s to 24h, written like 90s, 10m or 1h30m
                  rule: 'type(self) == int ? self >= 1 && self <= 86400 : self.matches(''^(?:[0-9]+(?:[.][0-9]+)?(?:h|m|s))+$'')
                    && duration(self) >= duration(''1s'') && duration(self) <= duration(''24h'')'
              caBundle:
                description: PEM certificates to trust for this URL, in place of the
                  public authorities.
                maxLength: 65536
                minLength: 1
                pattern: '-----BEGIN CERTIFICATE-----'
                type: string
              sharedWith:
                description: Namespaces whose runs may use this endpoint without seeing
                  its key. It counts only in the namespace that evalop is installed
                  in.
                items:
                  maxLength: 253
                  minLength: 1
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  type: string
                maxItems: 500
                type: array
              prices:
                description: What each model costs. A model with no price is counted
                  in tokens alone.
                items:
                  properties:
                    model:
                      description: The model's name.
                      maxLength: 256
                      minLength: 1
                      type: string
                    usdPerMillionTokens:
                      description: US dollars, such as "0.40".
                      properties:
                        input:
                          description: For tokens sent to the model.
                          maxLength: 16
                          minimum: 0
                          pattern: ^[0-9]+(?:[.][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        output:
                          description: For tokens that the model writes.
                          maxLength: 16
                          minimum: 0
                          pattern: ^[0-9]+(?:[.][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        cachedInput:
                          description: 'For input read from a cache. Default: input.'
                          maxLength: 16
                          minimum: 0
                          pattern: ^[0-9]+(?:[.][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        cacheWrite:
                          description: 'For input written to a cache. Default: input.'
                          maxLength: 16
                          minimum: 0
                          pattern: ^[0-9]+(?:[.][0-9]+)?$
                          x-kubernetes-int-or-string: true
                      required:
                      - input
                      - output
                      type: object
                  required:
                  - model
                  - usdPerMillionTokens
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-map-keys:
                - model
                x-kubernetes-list-type: map
            required:
            - url
            type: object
          status:
            description: Whether the server answers to this key.
            properties:
              conditions:
                description: Ready.
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      maxLength: 128
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: Why, in one word that programs can match.
                      maxLength: 128
                      type: string
                    message:
                      default: ''
                      description: Why, for people.
                      maxLength: 2048
                      type: string
                    observedGeneration:
                      description: The generation of the spec that this describes.
                      type: integer
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      maxLength: 32
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                maxItems: 4
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            required:
            - conditions
            type: object
        required:
        - spec
        type: object
