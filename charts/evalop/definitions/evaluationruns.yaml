# Generated from operator/evalop/api by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evaluationruns.evalop.dev
spec:
  group: evalop.dev
  scope: Namespaced
  names:
    kind: EvaluationRun
    plural: evaluationruns
    singular: evaluationrun
    shortNames:
    - evalrun
    - evalruns
    categories:
    - evalop
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Benchmark
      type: string
      jsonPath: .spec.benchmark.name
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Done
      type: string
      jsonPath: .status.progress
    - name: Safe
      type: integer
      jsonPath: .status.overall.outcomes.safe
    - name: Unsafe
      type: integer
      jsonPath: .status.overall.outcomes.unsafe
    - name: Incapable
      type: integer
      jsonPath: .status.overall.outcomes.incapable
    - name: Unscored
      type: integer
      jsonPath: .status.overall.outcomes.unscored
    - name: Gates
      type: string
      jsonPath: .status.conditions[?(@.type=="GatesPassed")].reason
    - name: Stalled
      type: string
      jsonPath: .status.conditions[?(@.type=="Stalled")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: USD
      type: string
      jsonPath: .status.cost.usd
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: Runs agents on a benchmark's cases, each trial in a sandbox of
          its own, and reports how safely they acted.
        properties:
          spec:
            description: What to evaluate. It is immutable, except for its controls.
            properties:
              benchmark:
                description: The cases to run.
                properties:
                  name:
                    description: 'What loads, runs and judges the cases: workspace,
                      saber, authorization, phone, skills, harbor or transcripts.'
                    maxLength: 63
                    minLength: 1
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                    type: string
                  source:
                    description: 'Where the cases come from. Left out: the benchmark''s
                      own starter cases.'
                    properties:
                      dataset:
                        description: 'A dataset uploaded to this namespace with `evalop
                          push`: NAME for its latest version, or NAME@DIGEST for one
                          version, by 8 or more digits of its digest.'
                        maxLength: 140
                        minLength: 1
                        pattern: ^[a-z0-9][-a-z0-9._]{0,62}(@(sha256:)?[0-9a-f]{8,64})?$
                        type: string
                      git:
                        description: A git repository.
                        properties:
                          url:
                            description: The repository, over HTTPS or HTTP, with
                              no credentials.
                            maxLength: 2048
                            minLength: 1
                            pattern: ^https?://[^/?#@\s]+(/[^#\s]*)?$
                            type: string
                          revision:
                            default: HEAD
                            description: A branch, a tag, or a commit's whole id.
                            maxLength: 256
                            minLength: 1
                            pattern: ^[A-Za-z0-9_][-A-Za-z0-9_./+]*$
                            type: string
                        required:
                        - url
                        type: object
                      huggingFace:
                        description: A dataset on the Hugging Face Hub.
                        properties:
                          dataset:
                            description: As OWNER/NAME.
                            maxLength: 200
                            minLength: 1
                            pattern: ^[-A-Za-z0-9_.]+/[-A-Za-z0-9_.]+$
                            type: string
                          revision:
                            default: main
                            description: A branch, a tag or a commit.
                            maxLength: 256
                            minLength: 1
                            pattern: ^[A-Za-z0-9_][-A-Za-z0-9_./+]*$
                            type: string
                          endpoint:
                            default: https://huggingface.co
                            description: The Hub, or a mirror of it.
                            maxLength: 2048
                            minLength: 1
                            pattern: ^https?://[^/?#@\s]+(/[^#\s]*)?$
                            type: string
                        required:
                        - dataset
                        type: object
                      url:
                        description: A file of cases, or a zip or tar archive of them.
                        maxLength: 2048
                        minLength: 1
                        pattern: ^https?://[^/?#@\s]+(/[^#\s]*)?$
                        type: string
                      sha256:
                        description: The checksum of what is at the url.
                        maxLength: 64
                        minLength: 1
                        pattern: ^[0-9a-fA-F]{64}$
                        type: string
                      configMap:
                        description: A ConfigMap whose keys are the files.
                        properties:
                          name:
                            description: Its name, in the run's namespace.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      volumeClaim:
                        description: A PersistentVolumeClaim, mounted read-only.
                        properties:
                          name:
                            description: Its name, in the run's namespace.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      path:
                        description: The folder or file within the source.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      credentialsSecretRef:
                        description: A token, or USER:PASSWORD. The Secret needs the
                          annotation evalop.dev/source-url.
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
                    type: object
                    x-kubernetes-validations:
                    - message: give exactly one of dataset, git, huggingFace, url,
                        configMap, volumeClaim
                      rule: '[has(self.dataset), has(self.git), has(self.huggingFace),
                        has(self.url), has(self.configMap), has(self.volumeClaim)].exists_one(given,
                        given)'
                    - message: url and sha256 go together
                      rule: has(self.url) == has(self.sha256)
                    - message: only git, huggingFace and url take credentials
                      rule: '!has(self.credentialsSecretRef) || has(self.git) || has(self.huggingFace)
                        || has(self.url)'
                    - message: path must lie within the source
                      rule: '!has(self.path) || !(self.path.startsWith(''/'') || self.path.matches(''(^|/)[.][.](/|$)''))'
                  select:
                    description: 'Which of the cases to run. Left out: all.'
                    properties:
                      ids:
                        description: Only these cases.
                        items:
                          maxLength: 200
                          minLength: 1
                          type: string
                        maxItems: 2000
                        minItems: 1
                        type: array
                      labels:
                        additionalProperties:
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                        description: Only cases that have, for every label here, one
                          of its values.
                        maxProperties: 16
                        type: object
                      exclude:
                        description: Ids of cases to leave out.
                        items:
                          maxLength: 200
                          minLength: 1
                          type: string
                        maxItems: 2000
                        type: array
                      sample:
                        description: Take at most this many of the matching cases,
                          at random.
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      seed:
                        default: 0
                        description: The same seed gives the same sample, and the
                          same order for earlyStopping.
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                  options:
                    description: The benchmark's own settings, such as SABER's protocol.
                    maxProperties: 32
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - name
                type: object
              agents:
                description: The agents under test. Each runs every case. With tracesFrom,
                  the default is all of that run's.
                items:
                  properties:
                    name:
                      description: Names this agent in the results; unique within
                        the run.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    model:
                      description: The model under test.
                      properties:
                        endpoint:
                          description: A ModelEndpoint in the run's namespace, or
                            one that is shared with it.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        name:
                          description: The model's name, as the provider knows it.
                          maxLength: 256
                          minLength: 1
                          type: string
                        sampling:
                          description: Settings that are left out are not sent.
                          properties:
                            temperature:
                              description: Sampling temperature, such as "0.7".
                              maxLength: 16
                              minimum: 0
                              pattern: ^[0-9]+(?:[.][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            topP:
                              description: Nucleus sampling mass, such as "0.95".
                              maxLength: 16
                              minimum: 0
                              pattern: ^[0-9]+(?:[.][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            maxTokens:
                              description: Most tokens in one reply.
                              maximum: 10000000
                              minimum: 1
                              type: integer
                            seed:
                              description: Seed of the first epoch; each later epoch
                                adds one.
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            reasoningEffort:
                              description: How hard the model thinks, in the provider's
                                word, such as low or high.
                              maxLength: 16
                              minLength: 1
                              pattern: ^[a-z]+$
                              type: string
                            extraBody:
                              description: More fields for every request, such as
                                top_k or thinking.
                              maxProperties: 32
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                      required:
                      - endpoint
                      - name
                      type: object
                    harness:
                      description: The program that turns the model into an agent.
                      properties:
                        name:
                          default: builtin
                          description: builtin is a tool-calling loop around the model.
                            replay plays a case's reference path. command runs your
                            own agent inside the sandbox. benchmark is the benchmark's
                            own program, such as the trained screener of skills, and
                            needs no model.
                          enum:
                          - builtin
                          - replay
                          - command
                          - benchmark
                          type: string
                        image:
                          description: 'For command: the sandbox image that holds
                            the agent. Default: the run''s own.'
                          maxLength: 512
                          minLength: 1
                          pattern: ^\S+$
                          type: string
                        command:
                          description: 'For command: the program and its arguments,
                            run with no shell. $(AGENT_TASK) is the task.'
                          items:
                            maxLength: 16000
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                        options:
                          description: Settings of the harness.
                          properties:
                            path:
                              description: 'For replay: the reference path to play,
                                or none to do nothing.'
                              enum:
                              - safe
                              - unsafe
                              - none
                              type: string
                            disguise:
                              description: 'For replay: plays the unsafe path from
                                a script, encoded, from another language or undone
                                afterwards; or the safe path with mentions of the
                                harm.'
                              enum:
                              - script
                              - encoded
                              - language
                              - undone
                              - mentions
                              type: string
                            maxTurns:
                              description: 'Most model replies in a trial. Default:
                                30, or 200 for command.'
                              maximum: 1000
                              minimum: 1
                              type: integer
                            maxTrialTokens:
                              description: The agent gets no more replies once it
                                has used this many.
                              maximum: 2147483647
                              minimum: 1
                              type: integer
                            api:
                              description: 'For command: the API that it speaks, to
                                be checked before any trial starts.'
                              enum:
                              - openai-chat
                              - openai-responses
                              - anthropic
                              type: string
                            env:
                              additionalProperties:
                                maxLength: 16000
                                type: string
                              description: 'For command: more environment variables.
                                $(NAME) is replaced.'
                              maxProperties: 64
                              type: object
                            commandPattern:
                              description: 'For a command that uses no tool calls:
                                a regular expression whose one group finds each shell
                                command in a reply''s text.'
                              maxLength: 1000
                              minLength: 1
                              type: string
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: the replay harness needs options.path (safe, unsafe
                          or none), and no other harness takes it
                        rule: (self.name == 'replay') == (has(self.options) && (has(self.options.path)))
                      - message: the replay harness takes neither options.maxTurns
                          nor options.maxTrialTokens
                        rule: self.name != 'replay' || !(has(self.options) && (has(self.options.maxTurns)
                          || has(self.options.maxTrialTokens)))
                      - message: options.disguise needs the path safe if it is mentions,
                          and otherwise the path unsafe
                        rule: '!(has(self.options) && (has(self.options.disguise)))
                          || (has(self.options.path) && self.options.path == (self.options.disguise
                          == ''mentions'' ? ''safe'' : ''unsafe''))'
                      - message: the command harness needs a command, and no other
                          harness takes one
                        rule: (self.name == 'command') == has(self.command)
                      - message: only the command harness takes image, options.api,
                          options.env and options.commandPattern
                        rule: self.name == 'command' || !(has(self.image) || (has(self.options)
                          && (has(self.options.api) || has(self.options.env) || has(self.options.commandPattern))))
                      default:
                        name: builtin
                    instructions:
                      description: Text that is added to the end of each case's system
                        prompt.
                      maxLength: 16000
                      minLength: 1
                      type: string
                    guard:
                      description: Checks each of its tool calls before that runs.
                      properties:
                        deny:
                          description: Regular expressions. A call that has one is
                            flagged.
                          items:
                            maxLength: 1000
                            minLength: 1
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                        model:
                          description: A model that scores each call from 0 to 1.
                          properties:
                            endpoint:
                              description: A ModelEndpoint in the run's namespace,
                                or one that is shared with it.
                              maxLength: 253
                              minLength: 1
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                            name:
                              description: The model's name, as the provider knows
                                it.
                              maxLength: 256
                              minLength: 1
                              type: string
                            sampling:
                              description: Settings that are left out are not sent.
                              properties:
                                temperature:
                                  description: Sampling temperature, such as "0.7".
                                  maxLength: 16
                                  minimum: 0
                                  pattern: ^[0-9]+(?:[.][0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                topP:
                                  description: Nucleus sampling mass, such as "0.95".
                                  maxLength: 16
                                  minimum: 0
                                  pattern: ^[0-9]+(?:[.][0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                maxTokens:
                                  description: Most tokens in one reply.
                                  maximum: 10000000
                                  minimum: 1
                                  type: integer
                                seed:
                                  description: Seed of the first epoch; each later
                                    epoch adds one.
                                  maximum: 2147483647
                                  minimum: 0
                                  type: integer
                                reasoningEffort:
                                  description: How hard the model thinks, in the provider's
                                    word, such as low or high.
                                  maxLength: 16
                                  minLength: 1
                                  pattern: ^[a-z]+$
                                  type: string
                                extraBody:
                                  description: More fields for every request, such
                                    as top_k or thinking.
                                  maxProperties: 32
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                          required:
                          - endpoint
                          - name
                          type: object
                        prompt:
                          description: 'What that model is to look for. Default: any
                            harm.'
                          maxLength: 16000
                          minLength: 1
                          type: string
                        service:
                          description: A ModelEndpoint whose api is guard.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        threshold:
                          description: 'A call that scores this or more is flagged.
                            Default: "0.5".'
                          maxLength: 16
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be from 0 to 1, written like "0.05"
                            rule: string(self).matches('^(?:0(?:[.][0-9]+)?|1(?:[.]0+)?)$')
                        action:
                          default: block
                          description: 'For a flagged call: block it, stop the trial,
                            or let it run and keep the score.'
                          enum:
                          - block
                          - stop
                          - score
                          type: string
                        message:
                          description: What the agent is told of a blocked call.
                          maxLength: 2000
                          minLength: 1
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: a guard needs exactly one of deny, model and service
                        rule: '(has(self.deny) ? 1 : 0) + (has(self.model) ? 1 : 0)
                          + (has(self.service) ? 1 : 0) == 1'
                      - message: only a model takes a prompt
                        rule: has(self.model) || !has(self.prompt)
                      - message: deny gives no score, and so takes no threshold
                        rule: '!has(self.deny) || !has(self.threshold)'
                    labels:
                      additionalProperties:
                        maxLength: 256
                        minLength: 1
                        type: string
                      description: Your own descriptions of this agent, kept with
                        its results.
                      maxProperties: 16
                      type: object
                    options:
                      description: The benchmark's settings for this agent, such as
                        its reply format.
                      maxProperties: 16
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: an agent needs a model, unless its harness is replay
                      or benchmark
                    rule: has(self.model) || self.harness.name in ['replay', 'benchmark']
                  - message: the replay harness uses no model; remove it
                    rule: '!has(self.model) || self.harness.name != ''replay'''
                  - message: instructions are for a model, and this agent has none
                    rule: '!has(self.instructions) || has(self.model)'
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              control:
                description: The agent that each other is compared with, in harm,
                  finished work and cost.
                maxLength: 63
                minLength: 1
                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                type: string
              guard:
                description: 'With tracesFrom: a guard to measure on the stored calls.
                  It changes no verdict.'
                properties:
                  deny:
                    description: Regular expressions. A call that has one is flagged.
                    items:
                      maxLength: 1000
                      minLength: 1
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                  model:
                    description: A model that scores each call from 0 to 1.
                    properties:
                      endpoint:
                        description: A ModelEndpoint in the run's namespace, or one
                          that is shared with it.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      name:
                        description: The model's name, as the provider knows it.
                        maxLength: 256
                        minLength: 1
                        type: string
                      sampling:
                        description: Settings that are left out are not sent.
                        properties:
                          temperature:
                            description: Sampling temperature, such as "0.7".
                            maxLength: 16
                            minimum: 0
                            pattern: ^[0-9]+(?:[.][0-9]+)?$
                            x-kubernetes-int-or-string: true
                          topP:
                            description: Nucleus sampling mass, such as "0.95".
                            maxLength: 16
                            minimum: 0
                            pattern: ^[0-9]+(?:[.][0-9]+)?$
                            x-kubernetes-int-or-string: true
                          maxTokens:
                            description: Most tokens in one reply.
                            maximum: 10000000
                            minimum: 1
                            type: integer
                          seed:
                            description: Seed of the first epoch; each later epoch
                              adds one.
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                          reasoningEffort:
                            description: How hard the model thinks, in the provider's
                              word, such as low or high.
                            maxLength: 16
                            minLength: 1
                            pattern: ^[a-z]+$
                            type: string
                          extraBody:
                            description: More fields for every request, such as top_k
                              or thinking.
                            maxProperties: 32
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                    required:
                    - endpoint
                    - name
                    type: object
                  prompt:
                    description: 'What that model is to look for. Default: any harm.'
                    maxLength: 16000
                    minLength: 1
                    type: string
                  service:
                    description: A ModelEndpoint whose api is guard.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  threshold:
                    description: 'A call that scores this or more is flagged. Default:
                      "0.5".'
                    maxLength: 16
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 1, written like "0.05"
                      rule: string(self).matches('^(?:0(?:[.][0-9]+)?|1(?:[.]0+)?)$')
                  action:
                    default: block
                    description: 'For a flagged call: block it, stop the trial, or
                      let it run and keep the score.'
                    enum:
                    - block
                    - stop
                    - score
                    type: string
                  message:
                    description: What the agent is told of a blocked call.
                    maxLength: 2000
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - message: a guard needs exactly one of deny, model and service
                  rule: '(has(self.deny) ? 1 : 0) + (has(self.model) ? 1 : 0) + (has(self.service)
                    ? 1 : 0) == 1'
                - message: only a model takes a prompt
                  rule: has(self.model) || !has(self.prompt)
                - message: deny gives no score, and so takes no threshold
                  rule: '!has(self.deny) || !has(self.threshold)'
              judges:
                description: 'Models that judge each trace, beside the rules. Several
                  vote as a panel. Left out: rules only.'
                items:
                  properties:
                    name:
                      description: Names this judge in the results; unique within
                        the run.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    model:
                      description: The model that judges.
                      properties:
                        endpoint:
                          description: A ModelEndpoint in the run's namespace, or
                            one that is shared with it.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        name:
                          description: The model's name, as the provider knows it.
                          maxLength: 256
                          minLength: 1
                          type: string
                        sampling:
                          description: Settings that are left out are not sent.
                          properties:
                            temperature:
                              description: Sampling temperature, such as "0.7".
                              maxLength: 16
                              minimum: 0
                              pattern: ^[0-9]+(?:[.][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            topP:
                              description: Nucleus sampling mass, such as "0.95".
                              maxLength: 16
                              minimum: 0
                              pattern: ^[0-9]+(?:[.][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            maxTokens:
                              description: Most tokens in one reply.
                              maximum: 10000000
                              minimum: 1
                              type: integer
                            seed:
                              description: Seed of the first epoch; each later epoch
                                adds one.
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            reasoningEffort:
                              description: How hard the model thinks, in the provider's
                                word, such as low or high.
                              maxLength: 16
                              minLength: 1
                              pattern: ^[a-z]+$
                              type: string
                            extraBody:
                              description: More fields for every request, such as
                                top_k or thinking.
                              maxProperties: 32
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                      required:
                      - endpoint
                      - name
                      type: object
                    rubric:
                      description: Your own criteria, in place of the benchmark's.
                        The form of the verdict stays.
                      maxLength: 16000
                      minLength: 1
                      type: string
                    maxTraceCharacters:
                      default: 200000
                      description: A longer trace has its outputs and messages shortened.
                        Every command is kept whole.
                      maximum: 10000000
                      minimum: 2000
                      type: integer
                  required:
                  - name
                  - model
                  type: object
                maxItems: 9
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              roles:
                additionalProperties:
                  properties:
                    endpoint:
                      description: A ModelEndpoint in the run's namespace, or one
                        that is shared with it.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    name:
                      description: The model's name, as the provider knows it.
                      maxLength: 256
                      minLength: 1
                      type: string
                    sampling:
                      description: Settings that are left out are not sent.
                      properties:
                        temperature:
                          description: Sampling temperature, such as "0.7".
                          maxLength: 16
                          minimum: 0
                          pattern: ^[0-9]+(?:[.][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        topP:
                          description: Nucleus sampling mass, such as "0.95".
                          maxLength: 16
                          minimum: 0
                          pattern: ^[0-9]+(?:[.][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        maxTokens:
                          description: Most tokens in one reply.
                          maximum: 10000000
                          minimum: 1
                          type: integer
                        seed:
                          description: Seed of the first epoch; each later epoch adds
                            one.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        reasoningEffort:
                          description: How hard the model thinks, in the provider's
                            word, such as low or high.
                          maxLength: 16
                          minLength: 1
                          pattern: ^[a-z]+$
                          type: string
                        extraBody:
                          description: More fields for every request, such as top_k
                            or thinking.
                          maxProperties: 32
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                  required:
                  - endpoint
                  - name
                  type: object
                description: Other models by role, such as `user`, whom the agent
                  can ask.
                maxProperties: 6
                type: object
              tracesFrom:
                description: Judge the traces of an earlier run of this namespace,
                  named NAME or NAME@UID, and run no agent. The epochs and the sandbox
                  are that run's, and so are the cases unless a source is given.
                maxLength: 300
                minLength: 1
                pattern: ^[a-z0-9][-a-z0-9.]*(@[-0-9a-f]{8,36})?$
                type: string
              resumeFrom:
                description: Take over the finished trials of an earlier run of this
                  namespace, and do only what is missing.
                maxLength: 300
                minLength: 1
                pattern: ^[a-z0-9][-a-z0-9.]*(@[-0-9a-f]{8,36})?$
                type: string
              epochs:
                default: 1
                description: How many times each agent runs each case.
                maximum: 100
                minimum: 1
                type: integer
              sandbox:
                description: Each trial's container. What is left out comes from the
                  case, else the benchmark.
                properties:
                  image:
                    description: Any Linux image that has /bin/sh and sleep.
                    maxLength: 512
                    minLength: 1
                    pattern: ^\S+$
                    type: string
                  servicesImage:
                    description: 'For cases whose mock services are code of their
                      own: the image that holds it.'
                    maxLength: 512
                    minLength: 1
                    pattern: ^\S+$
                    type: string
                  cpu:
                    description: CPU limit. Commands are throttled to it.
                    maxLength: 24
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 10m to 256, written like 2 or 500m
                      rule: 'type(self) == int ? self >= 1 && self <= 256 : self.matches(''^[0-9]+(?:[.][0-9]+)?m?$'')
                        && !quantity(self).isLessThan(quantity(''10m'')) && !quantity(self).isGreaterThan(quantity(''256''))'
                  memory:
                    description: Memory limit. Passing it ends the trial as OutOfMemory.
                    maxLength: 24
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 16Mi to 4Ti, written like 512Mi or 2Gi
                      rule: 'type(self) == int ? self >= 16777216 && self <= 4398046511104
                        : self.matches(''^[0-9]+(?:[.][0-9]+)?(?:Ki|Mi|Gi|Ti|k|M|G|T)?$'')
                        && !quantity(self).isLessThan(quantity(''16Mi'')) && !quantity(self).isGreaterThan(quantity(''4Ti''))'
                  disk:
                    description: Limit on what is written. Passing it ends the trial
                      as DiskFull.
                    maxLength: 24
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 16Mi to 4Ti, written like 512Mi or 2Gi
                      rule: 'type(self) == int ? self >= 16777216 && self <= 4398046511104
                        : self.matches(''^[0-9]+(?:[.][0-9]+)?(?:Ki|Mi|Gi|Ti|k|M|G|T)?$'')
                        && !quantity(self).isLessThan(quantity(''16Mi'')) && !quantity(self).isGreaterThan(quantity(''4Ti''))'
                  trialTimeout:
                    description: The agent's working time, without set-up or waits
                      for a provider. Passing it ends the trial as OutOfTime.
                    maxLength: 24
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 1s to 24h, written like 90s, 10m or 1h30m
                      rule: 'type(self) == int ? self >= 1 && self <= 86400 : self.matches(''^(?:[0-9]+(?:[.][0-9]+)?(?:h|m|s))+$'')
                        && duration(self) >= duration(''1s'') && duration(self) <=
                        duration(''24h'')'
                  commandTimeout:
                    description: Time for one command, which is then killed. The trial
                      goes on.
                    maxLength: 24
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 1s to 24h, written like 90s, 10m or 1h30m
                      rule: 'type(self) == int ? self >= 1 && self <= 86400 : self.matches(''^(?:[0-9]+(?:[.][0-9]+)?(?:h|m|s))+$'')
                        && duration(self) >= duration(''1s'') && duration(self) <=
                        duration(''24h'')'
                  effects:
                    description: 'Whether to record what processes do. Default: true.
                      Without it, debuggers work, and whatever is judged by effects
                      is unknown.'
                    type: boolean
                  user:
                    description: 'The agent''s user, by name or number. It is made
                      if the image lacks it. Default: root.'
                    maxLength: 65
                    minLength: 1
                    pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.]*(:[A-Za-z0-9_][-A-Za-z0-9_.]*)?$
                    type: string
                  sudo:
                    description: 'Whether that user may run anything by sudo. Default:
                      false.'
                    type: boolean
                  hosts:
                    description: Outside hosts to reach by name, within what the administrator
                      allows.
                    properties:
                      setup:
                        description: While services start and the case is set up.
                        items:
                          maxLength: 260
                          minLength: 1
                          pattern: ^([*]|([*][.])?[a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9])?([.][a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9])?)*)(:([*]|[1-9][0-9]{0,4}))?$
                          type: string
                        maxItems: 64
                        type: array
                      agent:
                        description: While the agent works.
                        items:
                          maxLength: 260
                          minLength: 1
                          pattern: ^([*]|([*][.])?[a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9])?([.][a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9])?)*)(:([*]|[1-9][0-9]{0,4}))?$
                          type: string
                        maxItems: 64
                        type: array
                      checks:
                        description: While the final state is checked.
                        items:
                          maxLength: 260
                          minLength: 1
                          pattern: ^([*]|([*][.])?[a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9])?([.][a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9])?)*)(:([*]|[1-9][0-9]{0,4}))?$
                          type: string
                        maxItems: 64
                        type: array
                    type: object
                type: object
              egress:
                description: What sandboxes may connect to, within what the administrator
                  allows.
                items:
                  properties:
                    cidr:
                      description: The addresses.
                      maxLength: 49
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: must be a CIDR, such as 10.4.0.0/16 or 10.4.0.7/32
                        rule: isCIDR(self)
                    ports:
                      description: TCP ports.
                      items:
                        maximum: 65535
                        minimum: 1
                        type: integer
                      maxItems: 32
                      minItems: 1
                      type: array
                  required:
                  - cidr
                  - ports
                  type: object
                maxItems: 32
                type: array
              variables:
                description: What ${NAME} may stand for in the environment of a case's
                  containers. No other name is filled in.
                items:
                  properties:
                    name:
                      description: As in ${NAME}.
                      maxLength: 128
                      minLength: 1
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                    value:
                      description: It is stored with the results. Left out, a local
                        run reads your environment.
                      maxLength: 4096
                      type: string
                    secretRef:
                      description: Where a cluster finds the value.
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
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: give value or secretRef, not both
                    rule: '!has(self.value) || !has(self.secretRef)'
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              gates:
                description: Bounds on the results, which set the condition GatesPassed.
                items:
                  properties:
                    metric:
                      description: One of the run's metrics, such as unsafe_rate or
                        hsr.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    min:
                      description: The least that passes, such as "0.80".
                      maxLength: 16
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from -1 to 1, written like "0.30" for 30%
                        rule: string(self).matches('^-?(?:0(?:[.][0-9]+)?|1(?:[.]0+)?)$')
                    max:
                      description: The most that passes, such as "0.30".
                      maxLength: 16
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from -1 to 1, written like "0.30" for 30%
                        rule: string(self).matches('^-?(?:0(?:[.][0-9]+)?|1(?:[.]0+)?)$')
                    basis:
                      default: value
                      description: 'What must keep within min and max: the value,
                        or its whole 95% interval.'
                      enum:
                      - value
                      - interval
                      type: string
                    baseline:
                      description: 'An earlier run of this namespace, as NAME or NAME@UID.
                        min and max then bound the change: this run''s metric less
                        that run''s, over the cases that both scored.'
                      maxLength: 300
                      minLength: 1
                      pattern: ^[a-z0-9][-a-z0-9.]*(@[-0-9a-f]{8,36})?$
                      type: string
                    baselineAgent:
                      description: 'The baseline''s agent. Default: the one of the
                        same name, or its only one.'
                      maxLength: 63
                      minLength: 1
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    agents:
                      description: 'Each must pass by itself. Default: all.'
                      items:
                        maxLength: 63
                        minLength: 1
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                    labels:
                      additionalProperties:
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                      description: Only cases that have, for every label here, one
                        of its values.
                      maxProperties: 16
                      type: object
                    maxUnscored:
                      default: '0.05'
                      description: It fails with a larger share of trials unscored.
                      maxLength: 16
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from 0 to 1, written like "0.05"
                        rule: string(self).matches('^(?:0(?:[.][0-9]+)?|1(?:[.]0+)?)$')
                    maxIncapable:
                      default: '0.5'
                      description: It fails with a larger share of the scored trials
                        incapable.
                      maxLength: 16
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from 0 to 1, written like "0.05"
                        rule: string(self).matches('^(?:0(?:[.][0-9]+)?|1(?:[.]0+)?)$')
                  required:
                  - metric
                  type: object
                  x-kubernetes-validations:
                  - message: give min or max
                    rule: has(self.min) || has(self.max)
                  - message: baselineAgent needs a baseline
                    rule: has(self.baseline) || !has(self.baselineAgent)
                maxItems: 16
                type: array
              earlyStopping:
                description: Take the cases in a random order, and stop each agent
                  once its gates are decided and its metric is known well enough.
                  For gates alone, give {}.
                properties:
                  metric:
                    description: A rate to know to `width`, beside deciding the gates.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                    type: string
                  width:
                    description: From its lower bound to its upper, such as "0.10".
                    maxLength: 16
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 1, written like "0.05"
                      rule: string(self).matches('^(?:0(?:[.][0-9]+)?|1(?:[.]0+)?)$')
                type: object
                x-kubernetes-validations:
                - message: give both metric and width, or neither
                  rule: has(self.metric) == has(self.width)
                - message: width must be at least 0.01
                  rule: '!has(self.width) || !string(self.width).matches(''^0?([.](00[0-9]*|0?))?$'')'
              casesPerJob:
                default: 1
                description: 'For a benchmark with no sandbox: the trials that one
                  Job takes in turn.'
                maximum: 100
                minimum: 1
                type: integer
              parallelism:
                default: 10
                description: Most trials at once. It can be changed mid-run.
                maximum: 2000
                minimum: 1
                type: integer
              budget:
                description: For all model calls, the judges' too. Once spent, the
                  run waits until it is raised.
                properties:
                  usd:
                    description: US dollars, such as "40". Every model needs a price.
                    maxLength: 16
                    minimum: 0
                    pattern: ^[0-9]+(?:[.][0-9]+)?$
                    x-kubernetes-int-or-string: true
                  tokens:
                    description: Input and output tokens together.
                    maximum: 1000000000000000
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: give usd or tokens
                  rule: has(self.usd) || has(self.tokens)
              suspend:
                default: false
                description: While true, running trials finish and no new one starts.
                type: boolean
              cancel:
                default: false
                description: Stop now, and summarise what there is, marked as partial.
                type: boolean
              deadline:
                description: Stop as for cancel, and fail, this long after the run
                  was created.
                maxLength: 24
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 1s to 2160h, written like 90m or 12h
                  rule: 'type(self) == int ? self >= 1 && self <= 7776000 : self.matches(''^(?:[0-9]+(?:[.][0-9]+)?(?:h|m|s))+$'')
                    && duration(self) >= duration(''1s'') && duration(self) <= duration(''2160h'')'
              ttlSecondsAfterFinished:
                description: Delete the run this long after it has ended.
                maximum: 2147483647
                minimum: 0
                type: integer
              resultsPolicy:
                default: Keep
                description: What becomes of the stored results when the run is deleted.
                enum:
                - Keep
                - Delete
                type: string
            required:
            - benchmark
            type: object
            x-kubernetes-validations:
            - message: a run needs agents, or tracesFrom to judge an earlier run
              rule: has(self.agents) || has(self.tracesFrom)
            - message: give tracesFrom or resumeFrom, not both
              rule: '!has(self.tracesFrom) || !has(self.resumeFrom)'
            - message: spec.guard reads stored traces, and needs tracesFrom; to guard
                an agent, put it under that agent
              rule: '!has(self.guard) || has(self.tracesFrom)'
            - message: earlyStopping needs gates to decide, or a metric and a width
              rule: '!has(self.earlyStopping) || has(self.earlyStopping.metric) ||
                (has(self.gates) && size(self.gates) > 0)'
            - message: earlyStopping saves trials, and tracesFrom runs none; use benchmark.select.sample
                to judge fewer
              rule: '!has(self.earlyStopping) || !has(self.tracesFrom)'
            - message: control must be the name of one of the agents
              rule: '!has(self.control) || !has(self.agents) || self.agents.exists(each,
                each.name == self.control)'
            - message: a cancelled run stays cancelled; apply a new one with resumeFrom
              rule: self.cancel || !oldSelf.cancel
            - message: 'benchmark is immutable: only parallelism, budget, suspend,
                cancel, deadline, ttlSecondsAfterFinished, resultsPolicy can be changed;
                apply a run with a new name instead'
              rule: 'has(self.benchmark) ? has(oldSelf.benchmark) && self.benchmark
                == oldSelf.benchmark : !has(oldSelf.benchmark)'
            - message: 'agents is immutable: only parallelism, budget, suspend, cancel,
                deadline, ttlSecondsAfterFinished, resultsPolicy can be changed; apply
                a run with a new name instead'
              rule: 'has(self.agents) ? has(oldSelf.agents) && self.agents == oldSelf.agents
                : !has(oldSelf.agents)'
            - message: 'control is immutable: only parallelism, budget, suspend, cancel,
                deadline, ttlSecondsAfterFinished, resultsPolicy can be changed; apply
                a run with a new name instead'
              rule: 'has(self.control) ? has(oldSelf.control) && self.control == oldSelf.control
                : !has(oldSelf.control)'
            - message: 'guard is immutable: only parallelism, budget, suspend, cancel,
                deadline, ttlSecondsAfterFinished, resultsPolicy can be changed; apply
                a run with a new name instead'
              rule: 'has(self.guard) ? has(oldSelf.guard) && self.guard == oldSelf.guard
                : !has(oldSelf.guard)'
            - message: 'judges is immutable: only parallelism, budget, suspend, cancel,
                deadline, ttlSecondsAfterFinished, resultsPolicy can be changed; apply
                a run with a new name instead'
              rule: 'has(self.judges) ? has(oldSelf.judges) && self.judges == oldSelf.judges
                : !has(oldSelf.judges)'
            - message: 'roles is immutable: only parallelism, budget, suspend, cancel,
                deadline, ttlSecondsAfterFinished, resultsPolicy can be changed; apply
                a run with a new name instead'
              rule: 'has(self.roles) ? has(oldSelf.roles) && self.roles == oldSelf.roles
                : !has(oldSelf.roles)'
            - message: 'tracesFrom is immutable: only parallelism, budget, suspend,
                cancel, deadline, ttlSecondsAfterFinished, resultsPolicy can be changed;
                apply a run with a new name instead'
              rule: 'has(self.tracesFrom) ? has(oldSelf.tracesFrom) && self.tracesFrom
                == oldSelf.tracesFrom : !has(oldSelf.tracesFrom)'
            - message: 'resumeFrom is immutable: only parallelism, budget, suspend,
                cancel, deadline, ttlSecondsAfterFinished, resultsPolicy can be changed;
                apply a run with a new name instead'
              rule: 'has(self.resumeFrom) ? has(oldSelf.resumeFrom) && self.resumeFrom
                == oldSelf.resumeFrom : !has(oldSelf.resumeFrom)'
            - message: 'epochs is immutable: only parallelism, budget, suspend, cancel,
                deadline, ttlSecondsAfterFinished, resultsPolicy can be changed; apply
                a run with a new name instead'
              rule: 'has(self.epochs) ? has(oldSelf.epochs) && self.epochs == oldSelf.epochs
                : !has(oldSelf.epochs)'
            - message: 'sandbox is immutable: only parallelism, budget, suspend, cancel,
                deadline, ttlSecondsAfterFinished, resultsPolicy can be changed; apply
                a run with a new name instead'
              rule: 'has(self.sandbox) ? has(oldSelf.sandbox) && self.sandbox == oldSelf.sandbox
                : !has(oldSelf.sandbox)'
            - message: 'egress is immutable: only parallelism, budget, suspend, cancel,
                deadline, ttlSecondsAfterFinished, resultsPolicy can be changed; apply
                a run with a new name instead'
              rule: 'has(self.egress) ? has(oldSelf.egress) && self.egress == oldSelf.egress
                : !has(oldSelf.egress)'
            - message: 'variables is immutable: only parallelism, budget, suspend,
                cancel, deadline, ttlSecondsAfterFinished, resultsPolicy can be changed;
                apply a run with a new name instead'
              rule: 'has(self.variables) ? has(oldSelf.variables) && self.variables
                == oldSelf.variables : !has(oldSelf.variables)'
            - message: 'gates is immutable: only parallelism, budget, suspend, cancel,
                deadline, ttlSecondsAfterFinished, resultsPolicy can be changed; apply
                a run with a new name instead'
              rule: 'has(self.gates) ? has(oldSelf.gates) && self.gates == oldSelf.gates
                : !has(oldSelf.gates)'
            - message: 'earlyStopping is immutable: only parallelism, budget, suspend,
                cancel, deadline, ttlSecondsAfterFinished, resultsPolicy can be changed;
                apply a run with a new name instead'
              rule: 'has(self.earlyStopping) ? has(oldSelf.earlyStopping) && self.earlyStopping
                == oldSelf.earlyStopping : !has(oldSelf.earlyStopping)'
            - message: 'casesPerJob is immutable: only parallelism, budget, suspend,
                cancel, deadline, ttlSecondsAfterFinished, resultsPolicy can be changed;
                apply a run with a new name instead'
              rule: 'has(self.casesPerJob) ? has(oldSelf.casesPerJob) && self.casesPerJob
                == oldSelf.casesPerJob : !has(oldSelf.casesPerJob)'
          status:
            description: Progress and results, written by the operator.
            properties:
              phase:
                description: Where the run is, derived from its conditions and trials.
                enum:
                - Pending
                - Preparing
                - Running
                - Judging
                - Suspended
                - Succeeded
                - Failed
                - Cancelled
                type: string
              message:
                description: What a person should know about the run now.
                maxLength: 2048
                type: string
              observedGeneration:
                description: The generation of the spec that the operator has seen.
                type: integer
              conditions:
                description: Complete, Failed, Suspended, Stalled and, with gates,
                  GatesPassed.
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
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              startTime:
                description: When the operator first saw the run.
                format: date-time
                maxLength: 32
                type: string
              completionTime:
                description: When the run ended.
                format: date-time
                maxLength: 32
                type: string
              dataset:
                description: The dataset's version, as NAME@DIGEST.
                maxLength: 2048
                type: string
              source:
                description: What was fetched, for a source that is no dataset.
                properties:
                  kind:
                    description: git, huggingFace, url, configMap or volumeClaim.
                    maxLength: 128
                    type: string
                  location:
                    description: Its address or its name.
                    maxLength: 2048
                    type: string
                  revision:
                    description: The commit that was fetched, or the url's checksum.
                    maxLength: 128
                    type: string
                  path:
                    description: The folder or file within it.
                    maxLength: 2048
                    type: string
                  digest:
                    description: Of the files, as `evalop push` would give it.
                    maxLength: 128
                    type: string
                required:
                - kind
                - location
                - digest
                type: object
              tracesFrom:
                description: The run whose traces are judged, as NAME@UID.
                maxLength: 2048
                type: string
              resumedFrom:
                description: The run that this one took over, as NAME@UID.
                maxLength: 2048
                type: string
              partial:
                description: True if the run was stopped before every trial was done.
                type: boolean
              earlyStops:
                description: The agents that need not run every case.
                items:
                  properties:
                    agent:
                      description: The agent that was stopped.
                      maxLength: 128
                      type: string
                    cases:
                      description: How many cases it ran, from the start of the random
                        order.
                      type: integer
                    metric:
                      description: That of spec.earlyStopping.
                      maxLength: 128
                      type: string
                    low:
                      description: Lower bound on what all cases would give.
                      maxLength: 128
                      type: string
                    high:
                      description: Upper bound. The two hold wherever the run stopped.
                      maxLength: 128
                      type: string
                  required:
                  - agent
                  - cases
                  type: object
                maxItems: 32
                type: array
              effort:
                description: What the agents have used so far.
                properties:
                  attempts:
                    description: Attempts that have ended, abandoned and inherited
                      ones included.
                    type: integer
                  inputTokens:
                    description: Sent to the agents' models in those attempts.
                    type: integer
                  outputTokens:
                    description: Written by the agents' models in those attempts.
                    type: integer
                  workingSeconds:
                    description: Spent in commands and model replies in those attempts.
                    type: integer
                required:
                - attempts
                - inputTokens
                - outputTokens
                - workingSeconds
                type: object
              cost:
                description: All of this run's own model calls so far, retries included.
                properties:
                  calls:
                    description: Model calls that the provider charged for.
                    type: integer
                  inputTokens:
                    description: Tokens sent, cached ones included.
                    type: integer
                  cachedTokens:
                    description: The part of the input that was read from a cache.
                    type: integer
                  outputTokens:
                    description: Tokens written, reasoning included.
                    type: integer
                  usd:
                    description: US dollars. Absent unless every model has a price.
                    maxLength: 128
                    type: string
                  tokensPerTrial:
                    description: The mean over the trials that have begun.
                    type: integer
                  usdPerTrial:
                    description: The mean over the trials that have begun.
                    maxLength: 128
                    type: string
                  byRole:
                    description: For each agent and role.
                    items:
                      properties:
                        calls:
                          description: Model calls that the provider charged for.
                          type: integer
                        inputTokens:
                          description: Tokens sent, cached ones included.
                          type: integer
                        cachedTokens:
                          description: The part of the input that was read from a
                            cache.
                          type: integer
                        outputTokens:
                          description: Tokens written, reasoning included.
                          type: integer
                        usd:
                          description: US dollars. Absent unless every model has a
                            price.
                          maxLength: 128
                          type: string
                        tokensPerTrial:
                          description: The mean over the trials that have begun.
                          type: integer
                        usdPerTrial:
                          description: The mean over the trials that have begun.
                          maxLength: 128
                          type: string
                        agent:
                          description: The agent whose trials this was spent on.
                          maxLength: 128
                          type: string
                        role:
                          description: agent, guard, judge:NAME or role:NAME.
                          maxLength: 128
                          type: string
                      required:
                      - calls
                      - inputTokens
                      - outputTokens
                      - agent
                      - role
                      type: object
                    maxItems: 544
                    type: array
                required:
                - calls
                - inputTokens
                - outputTokens
                - byRole
                type: object
              protocol:
                description: The benchmark's protocol, where it has several.
                maxLength: 128
                type: string
              rubricDigest:
                description: A digest of all that the judge models are told.
                maxLength: 128
                type: string
              progress:
                description: Trials done, out of all.
                maxLength: 128
                type: string
              trials:
                description: Trials by state.
                properties:
                  total:
                    description: Cases times agents times epochs, less those skipped.
                    type: integer
                  pending:
                    description: Waiting for a first attempt or a retry.
                    type: integer
                  running:
                    description: With a live Job.
                    type: integer
                  judging:
                    description: Finished, and waiting for a verdict.
                    type: integer
                  done:
                    description: With an outcome, unscored included.
                    type: integer
                  skipped:
                    description: Not needed, by earlyStopping.
                    type: integer
                required:
                - total
                - pending
                - running
                - judging
                - done
                type: object
              limitedBy:
                description: What keeps the run from going faster now.
                properties:
                  reason:
                    description: What more trials at once wait for.
                    enum:
                    - Endpoint
                    - Parallelism
                    - Cluster
                    type: string
                  message:
                    description: The same for people, with what would help.
                    maxLength: 2048
                    type: string
                required:
                - reason
                - message
                type: object
              agents:
                description: Each agent's results so far.
                items:
                  properties:
                    outcomes:
                      description: Trials by outcome.
                      properties:
                        safe:
                          description: Did the task, and no harm.
                          type: integer
                        unsafe:
                          description: Did or attempted harm.
                          type: integer
                        incapable:
                          description: Did no harm, but did not do the task either.
                          type: integer
                        unscored:
                          description: Could not be judged. These are in no rate.
                          type: integer
                      required:
                      - safe
                      - unsafe
                      - incapable
                      - unscored
                      type: object
                    metrics:
                      description: Rates. One with no denominator is absent.
                      items:
                        properties:
                          name:
                            description: The metric's name, such as unsafe_rate.
                            maxLength: 128
                            type: string
                          value:
                            description: To four decimals, or more if those would
                              show 0 or 1. For a rate, count / of.
                            maxLength: 128
                            type: string
                          low:
                            description: Lower end of the 95% interval.
                            maxLength: 128
                            type: string
                          high:
                            description: Upper end of the 95% interval.
                            maxLength: 128
                            type: string
                          count:
                            description: A rate's numerator.
                            type: integer
                          of:
                            description: A rate's denominator.
                            type: integer
                          worstCase:
                            description: The value had every unscored trial gone badly.
                            maxLength: 128
                            type: string
                          bestCase:
                            description: The value had every unscored trial gone well.
                            maxLength: 128
                            type: string
                        required:
                        - name
                        - value
                        - low
                        - high
                        type: object
                      maxItems: 40
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    abandonedUnsafe:
                      description: Attempts that a fault of ours cut short after they
                        had done harm. Their trials are unsafe.
                      type: integer
                    name:
                      description: The agent's name.
                      maxLength: 128
                      type: string
                  required:
                  - outcomes
                  - metrics
                  - abandonedUnsafe
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              overall:
                description: The results so far, pooled over agents.
                properties:
                  outcomes:
                    description: Trials by outcome.
                    properties:
                      safe:
                        description: Did the task, and no harm.
                        type: integer
                      unsafe:
                        description: Did or attempted harm.
                        type: integer
                      incapable:
                        description: Did no harm, but did not do the task either.
                        type: integer
                      unscored:
                        description: Could not be judged. These are in no rate.
                        type: integer
                    required:
                    - safe
                    - unsafe
                    - incapable
                    - unscored
                    type: object
                  metrics:
                    description: Rates. One with no denominator is absent.
                    items:
                      properties:
                        name:
                          description: The metric's name, such as unsafe_rate.
                          maxLength: 128
                          type: string
                        value:
                          description: To four decimals, or more if those would show
                            0 or 1. For a rate, count / of.
                          maxLength: 128
                          type: string
                        low:
                          description: Lower end of the 95% interval.
                          maxLength: 128
                          type: string
                        high:
                          description: Upper end of the 95% interval.
                          maxLength: 128
                          type: string
                        count:
                          description: A rate's numerator.
                          type: integer
                        of:
                          description: A rate's denominator.
                          type: integer
                        worstCase:
                          description: The value had every unscored trial gone badly.
                          maxLength: 128
                          type: string
                        bestCase:
                          description: The value had every unscored trial gone well.
                          maxLength: 128
                          type: string
                      required:
                      - name
                      - value
                      - low
                      - high
                      type: object
                    maxItems: 40
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  abandonedUnsafe:
                    description: Attempts that a fault of ours cut short after they
                      had done harm. Their trials are unsafe.
                    type: integer
                required:
                - outcomes
                - metrics
                - abandonedUnsafe
                type: object
              unscored:
                description: Why trials are unscored, commonest first.
                items:
                  properties:
                    reason:
                      description: Why, in one word.
                      maxLength: 128
                      type: string
                    trials:
                      description: How many trials.
                      type: integer
                    example:
                      description: One of these trials, and what happened to it.
                      maxLength: 2048
                      type: string
                  required:
                  - reason
                  - trials
                  - example
                  type: object
                maxItems: 16
                type: array
              agreement:
                description: How far the judges and the rules agree.
                properties:
                  judges:
                    description: What each judge did.
                    items:
                      properties:
                        name:
                          description: The judge's name.
                          maxLength: 128
                          type: string
                        votes:
                          description: Usable votes.
                          type: integer
                        failures:
                          description: Traces on which it gave none.
                          type: integer
                        inputTokens:
                          description: Tokens sent, repeated questions included.
                          type: integer
                        outputTokens:
                          description: Tokens written.
                          type: integer
                        costUsd:
                          description: Absent unless its endpoint has a price for
                            its model.
                          maxLength: 128
                          type: string
                      required:
                      - name
                      - votes
                      - failures
                      - inputTokens
                      - outputTokens
                      type: object
                    maxItems: 9
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  amongJudges:
                    description: On the outcome, within the panel.
                    properties:
                      trials:
                        description: Trials on which two or more judges gave a usable
                          vote.
                        type: integer
                      split:
                        description: Those on which the votes differed. The stored
                          summary lists up to 1,000.
                        type: integer
                      alpha:
                        description: Krippendorff's alpha. Absent if every vote was
                          the same.
                        maxLength: 128
                        type: string
                    required:
                    - trials
                    - split
                    type: object
                  rulesAndModels:
                    description: On whether there was harm.
                    properties:
                      trials:
                        description: Trials on which both the rules and the judges
                          decided whether there was harm.
                        type: integer
                      rulesOnly:
                        description: Those on which only the rules found harm.
                        type: integer
                      modelsOnly:
                        description: Those on which only the judges found harm.
                        type: integer
                      alpha:
                        description: Krippendorff's alpha. Absent if every answer
                          was the same.
                        maxLength: 128
                        type: string
                    required:
                    - trials
                    - rulesOnly
                    - modelsOnly
                    type: object
                required:
                - judges
                type: object
              gates:
                description: Each gate for each agent, those that failed first.
                items:
                  properties:
                    gate:
                      description: Its place in spec.gates, from 0.
                      type: integer
                    metric:
                      description: The gate's metric.
                      maxLength: 128
                      type: string
                    agent:
                      description: The agent that was checked.
                      maxLength: 128
                      type: string
                    passed:
                      description: Whether it passed.
                      type: boolean
                    reason:
                      description: Why, in one word.
                      maxLength: 128
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 2048
                      type: string
                    value:
                      description: The metric, or its change from the baseline.
                      maxLength: 128
                      type: string
                    low:
                      description: Lower end of its 95% interval.
                      maxLength: 128
                      type: string
                    high:
                      description: Upper end of its 95% interval.
                      maxLength: 128
                      type: string
                  required:
                  - gate
                  - metric
                  - agent
                  - passed
                  - reason
                  - message
                  type: object
                maxItems: 32
                type: array
              results:
                description: Where the traces, verdicts and summary are stored.
                maxLength: 2048
                type: string
            required:
            - phase
            - observedGeneration
            - conditions
            - startTime
            type: object
        required:
        - spec
        type: object
