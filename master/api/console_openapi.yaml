openapi: 3.0.3
info:
  title: The routes of Natron's console
  version: "1"
  description: What the console needs beside the routes of openapi.yaml. These may change with the console.
security:
  - header: []
  - bearer: []
  - cookie: []
paths:
  /console/{path}:
    get:
      operationId: consoleFile
      summary: Get one of the console's files. An empty path is its page.
      security: []
      parameters:
        - {name: path, in: path, required: true, description: "The name of the file.", schema: {type: string}}
      responses:
        '200':
          description: The file, under a content security policy.
          content: {text/html: {schema: {type: string}}, text/css: {schema: {type: string}}, text/javascript: {schema: {type: string}}, image/svg+xml: {schema: {type: string}}}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
  /console/api/session:
    get:
      operationId: showSession
      summary: Say who is signed in.
      responses:
        '200':
          description: The caller, and which pages and actions it may use.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [user, master, may]
                    additionalProperties: false
                    properties:
                      user: {type: string}
                      master: {type: string}
                      may: {type: object, additionalProperties: {type: boolean}}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/position:
    get:
      operationId: showPosition
      summary: Say where the log ends. Needs @events.
      responses:
        '200':
          description: The last seq.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return: {type: integer}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/events/{seq}:
    get:
      operationId: showEvent
      summary: Get one event. Needs @events.
      parameters:
        - {name: seq, in: path, required: true, description: "The event's seq.", schema: {type: integer}}
      responses:
        '200':
          description: The event, as the stream has it.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [seq, tag, data, time]
                    additionalProperties: false
                    properties:
                      seq: {type: integer}
                      tag: {type: string}
                      data: {type: object}
                      time: {$ref: 'openapi.yaml#/components/schemas/Time'}
                      sender: {type: string}
                      user: {type: string}
                      cause: {type: integer}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/causes/{subject}:
    get:
      operationId: showCauses
      summary: Get what led to a record, and what followed. Needs @events.
      parameters:
        - {name: subject, in: path, required: true, description: "A seq, or a job's id.", schema: {type: string}}
      responses:
        '200':
          description: The tree. The effects of a record follow it, one level deeper.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: array
                    items:
                      type: object
                      required: [seq, time, kind, text, depth]
                      additionalProperties: false
                      properties:
                        seq: {type: integer}
                        time: {$ref: 'openapi.yaml#/components/schemas/Time'}
                        kind: {type: string}
                        text: {type: string}
                        depth: {type: integer}
                        rule: {type: string}
                        reason: {type: string, description: "Why the rule of a decision does not act."}
                        key: {type: string}
                        item: {type: integer}
                        items: {type: integer}
                        waits_for: {type: string, enum: [resume, turn]}
                        until: {type: string}
                        user: {type: string}
                        by: {type: integer, description: "The seq of the event that superseded or cancelled it."}
                        detail: {type: string}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/runs/{jid}:
    get:
      operationId: outlineRun
      summary: Get a run without its steps' results. Needs @jobs.
      parameters:
        - {$ref: 'openapi.yaml#/components/parameters/jid'}
        - {name: brief, in: query, description: "Also leave out the steps' names and requisites.", schema: {type: boolean}}
      responses:
        '200':
          description: The run.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return: {$ref: 'openapi.yaml#/components/schemas/Run'}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/runs/{jid}/steps/{position}:
    get:
      operationId: showStep
      summary: Get one step with its result. Needs @jobs.
      parameters:
        - {$ref: 'openapi.yaml#/components/parameters/jid'}
        - {name: position, in: path, required: true, description: "The step's place in the run, from 0.", schema: {type: integer}}
      responses:
        '200':
          description: The step. Unless its further key minion_job is empty, that job has the returns, and changes is empty.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return: {$ref: 'openapi.yaml#/components/schemas/Step'}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/jobs/{jid}/outcomes:
    get:
      operationId: listOutcomes
      summary: Get what a job's next verdicts come to. Needs @jobs.
      parameters:
        - {$ref: 'openapi.yaml#/components/parameters/jid'}
        - {name: have, in: query, description: "How many outcomes the caller has.", schema: {type: integer, minimum: 1}}
      responses:
        '200':
          description: Up to 500 outcomes in the order of their commits, and the targets unless have is given.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [targets, next, more]
                    additionalProperties: false
                    properties:
                      targets: {type: array, items: {type: string}}
                      next:
                        type: array
                        items:
                          type: object
                          required: [minion, status]
                          additionalProperties: false
                          properties:
                            minion: {type: string}
                            status: {type: string, enum: [ok, changed, would-change, failed, expired, lost, interrupted]}
                      more: {type: boolean}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/jobs/{jid}/returns/{id}:
    get:
      operationId: showReturn
      summary: Get one minion's verdict on a job. Needs @jobs.
      parameters:
        - {$ref: 'openapi.yaml#/components/parameters/jid'}
        - {name: id, in: path, required: true, description: "The minion's id.", schema: {type: string}}
      responses:
        '200':
          description: The verdict. Secrets are masked, whatever the function.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [verdict, return, retcode]
                    additionalProperties: false
                    properties:
                      verdict: {type: string, enum: [returned, expired, lost, interrupted]}
                      return: {}
                      retcode: {type: integer}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/rules:
    get:
      operationId: listRules
      summary: List the rules in force. Needs the runner reactor.list.
      responses:
        '200':
          description: The rules. The lag is in seconds.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: array
                    items:
                      type: object
                      required: [rule, tags, react, fired, failed, waiting, running, lag, keys]
                      additionalProperties: false
                      properties:
                        rule: {type: string}
                        tags: {type: array, items: {type: string}}
                        react: {type: array, items: {type: string}}
                        fired: {type: integer}
                        failed: {type: integer}
                        waiting: {type: integer}
                        running: {type: integer}
                        lag: {type: number}
                        keys: {type: integer}
                        decisions: {type: object, additionalProperties: {type: integer}, description: "How often it did not act, by reason."}
                        shadow: {type: boolean}
                        state: {type: string, enum: [active, paused, muted, partial], description: "It is partial if only some keys are paused or muted."}
                        pauses: {type: array, items: {type: object}, description: "Those of the master and of the rule, as GET /pauses gives them."}
                        last_shadowed: {type: string, description: "The last job that a shadow rule would have dispatched."}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/trials:
    post:
      operationId: tryEvent
      summary: Show what each rule would make of an event, and send nothing. Needs the runner reactor.test.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tag]
              additionalProperties: false
              properties:
                tag: {type: string}
                minion: {type: string, description: "The accepted minion that sends it."}
                data: {type: string, description: "A map, as YAML or JSON text."}
      responses:
        '200':
          description: A row for each rule.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: array
                    items:
                      type: object
                      required: [rule, matched, reactions]
                      additionalProperties: false
                      properties:
                        rule: {type: string}
                        matched: {type: boolean}
                        reactions: {type: array, items: {type: object}}
                        key: {}
                        why: {type: string}
                        item: {type: integer, description: "The number of an item of for_each."}
                        items: {type: integer, description: "How many items the row stands for."}
                        shadow: {type: boolean}
                        delay: {type: number}
                        errors: {type: array, items: {type: string}}
                        warnings: {type: array, items: {type: string}}
                        effects: {type: array, items: {type: object}}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '406': {$ref: 'openapi.yaml#/components/responses/NotAcceptable'}
        '413': {$ref: 'openapi.yaml#/components/responses/TooLarge'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/minions:
    get:
      operationId: showFleet
      summary: List the accepted minions and the pending keys. Needs the runner manage.present.
      responses:
        '200':
          description: The keys are listed only to a caller who may call the wheel function key.print.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [minions, pending]
                    additionalProperties: false
                    properties:
                      minions:
                        type: array
                        items:
                          type: object
                          required: [id, connected, os, address, kind]
                          additionalProperties: false
                          properties:
                            id: {type: string}
                            connected: {type: boolean}
                            os: {type: string}
                            address: {type: string}
                            kind: {type: string, enum: [natron, salt]}
                      pending:
                        type: array
                        items:
                          type: object
                          required: [id, pub, fingerprint, kind]
                          additionalProperties: false
                          properties:
                            id: {type: string}
                            pub: {type: string}
                            fingerprint: {type: string}
                            kind: {type: string, enum: [natron, salt]}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/minions/{id}/grains:
    get:
      operationId: showGrains
      summary: Get the grains that a minion last reported. Needs grains.items on every minion, or the runner cache.grains.
      parameters:
        - {name: id, in: path, required: true, description: "The minion's id.", schema: {type: string}}
      responses:
        '200':
          description: The grains.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return: {type: object}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/keys/{id}/accept:
    post:
      operationId: acceptKey
      summary: Accept a pending key, if it is still the one that was listed. Needs the wheel function key.accept_dict.
      parameters:
        - {name: id, in: path, required: true, description: "The minion's id.", schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [pub]
              additionalProperties: false
              properties:
                pub: {type: string}
      responses:
        '200':
          description: The id, under the new state of its key.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return: {type: object}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '406': {$ref: 'openapi.yaml#/components/responses/NotAcceptable'}
        '409': {$ref: 'openapi.yaml#/components/responses/Conflict'}
        '413': {$ref: 'openapi.yaml#/components/responses/TooLarge'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/keys/{id}/reject:
    post:
      operationId: rejectKey
      summary: Reject a pending key, if it is still the one that was listed. Needs the wheel function key.reject_dict.
      parameters:
        - {name: id, in: path, required: true, description: "The minion's id.", schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [pub]
              additionalProperties: false
              properties:
                pub: {type: string}
      responses:
        '200':
          description: The id, under the new state of its key.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return: {type: object}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '406': {$ref: 'openapi.yaml#/components/responses/NotAcceptable'}
        '409': {$ref: 'openapi.yaml#/components/responses/Conflict'}
        '413': {$ref: 'openapi.yaml#/components/responses/TooLarge'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
components:
  securitySchemes:
    header: {$ref: 'openapi.yaml#/components/securitySchemes/header'}
    bearer: {$ref: 'openapi.yaml#/components/securitySchemes/bearer'}
    cookie: {$ref: 'openapi.yaml#/components/securitySchemes/cookie'}
