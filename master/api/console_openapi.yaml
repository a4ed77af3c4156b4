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
  /console/api/pause:
    get:
      operationId: showMasterPause
      summary: Say whether the master is paused. Any signed-in user may ask.
      responses:
        '200':
          description: The master's own pause as /pauses lists it, or null.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: object, nullable: true}}}}}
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
  /console/api/events/search:
    get:
      operationId: searchEvents
      summary: Look through stored events, newest first, for about a quarter of a second. Needs @events.
      parameters:
        - {name: tag, in: query, description: "A glob.", schema: {type: string}}
        - {name: where, in: query, description: "A condition, as for the stream.", schema: {type: string}}
        - {name: since, in: query, description: "The time of the oldest events that are wanted.", schema: {type: string, format: date-time}}
        - {name: until, in: query, description: "The time of the newest.", schema: {type: string, format: date-time}}
        - {name: before, in: query, description: "The next of the answer that this request continues.", schema: {type: integer}}
        - {name: limit, in: query, description: "The most events, up to 1,000. An answer also ends at 1 MiB.", schema: {type: integer, default: 100}}
      responses:
        '200':
          description: What was found in the records from next to end. The search is over when next is first.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [events, first, next, end, reached, damaged]
                    additionalProperties: false
                    properties:
                      events: {type: array, description: "Each as the stream has it.", items: {type: object, required: [seq, tag, data, time]}}
                      first: {type: integer, description: "The seq at which the time range, or all that is kept, begins."}
                      next: {type: integer}
                      end: {type: integer}
                      reached: {$ref: 'openapi.yaml#/components/schemas/Time'}
                      damaged: {type: integer, description: "How many of the records could not be read."}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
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
                        tag: {type: string, description: "Set if the record is an event."}
                        jid: {type: string, description: "The job of a job or a return, or the run of a run or a step."}
                        minion: {type: string}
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
  /console/api/runs/search:
    get:
      operationId: searchRuns
      summary: Get a page of runs, newest first. It takes the parameters of GET /runs, with a limit up to 500. Needs @jobs.
      responses:
        '200':
          description: What half a second of searching has found.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [runs, next, reached]
                    additionalProperties: false
                    properties:
                      runs: {type: array, items: {$ref: 'openapi.yaml#/components/schemas/Run'}}
                      next: {type: string, description: "The parameter before of the next page. It is empty after the last."}
                      reached: {$ref: 'openapi.yaml#/components/schemas/Time'}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/runs/approvals:
    get:
      operationId: listApprovals
      summary: Get the steps that wait for approval. Needs @jobs.
      responses:
        '200':
          description: Up to 500 steps, by run, the oldest run first. A run has no other steps here.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [runs, total]
                    additionalProperties: false
                    properties:
                      runs: {type: array, items: {$ref: 'openapi.yaml#/components/schemas/Run'}}
                      total: {type: integer, description: How many steps wait.}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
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
  /console/api/jobs:
    get:
      operationId: searchJobs
      summary: Search the jobs that are kept, the latest first, for a quarter of a second. Needs @jobs.
      parameters:
        - {name: id, in: query, description: "Some of the id's digits.", schema: {type: string}}
        - {name: function, in: query, description: "A glob, or else a part of the name.", schema: {type: string}}
        - {name: minion, in: query, description: "A glob that one of the targets must match.", schema: {type: string}}
        - {name: user, in: query, description: "A glob.", schema: {type: string}}
        - {name: on, in: query, description: "A minion's id. It selects that minion's jobs, with its own outcome as their status.", schema: {type: string}}
        - {name: states, in: query, description: "With on, only the state runs that it has returned.", schema: {type: boolean}}
        - {name: from, in: query, description: "The earliest start.", schema: {type: string, format: date-time}}
        - {name: until, in: query, description: "The latest start.", schema: {type: string, format: date-time}}
        - {name: before, in: query, description: "The next of an earlier answer.", schema: {type: string}}
        - {name: limit, in: query, description: "The most jobs to give.", schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
      responses:
        '200':
          description: The jobs that were found. Targets and arguments are masked, and cut to a line.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [jobs, looked, reached, next]
                    additionalProperties: false
                    properties:
                      jobs:
                        type: array
                        items: {type: object, required: [jid, kind, function, arguments, target, user, status, started, ended, targets, answered]}
                      looked: {type: integer, description: "How many jobs were looked at."}
                      reached: {type: string, nullable: true, description: "When the last of them began."}
                      next: {type: string, description: "Where to go on. It is empty if no job is left that could match."}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/jobs/{jid}:
    get:
      operationId: describeJob
      summary: Get a job without its verdicts. Needs @jobs.
      parameters:
        - {$ref: 'openapi.yaml#/components/parameters/jid'}
        - {name: brief, in: query, description: "Leave out the order, which never changes.", schema: {type: boolean}}
      responses:
        '200':
          description: The job, with secrets masked.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [jid, kind, function, arguments, target, user, status, started, ended, targets, answered, is_run]
                    properties:
                      status: {type: string, enum: [waiting, running, cancelled, failed, succeeded, ended]}
                      order: {type: object, required: [arg, kwarg, tgt, tgt_type, batch, metadata, unknown, run, rule, schedule]}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/jobs/{jid}/return:
    get:
      operationId: showMasterReturn
      summary: Get the verdict on a job that ran on the master. Needs @jobs.
      parameters:
        - {$ref: 'openapi.yaml#/components/parameters/jid'}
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
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/runs/{jid}/steps/{position}/items:
    get:
      operationId: listItems
      summary: Count the children of a step with for_each by status, and list up to 100. Needs @jobs.
      parameters:
        - {$ref: 'openapi.yaml#/components/parameters/jid'}
        - {name: position, in: path, required: true, description: "The step's place in the run, from 0.", schema: {type: integer}}
        - {name: status, in: query, description: "List only the children that have it.", schema: {type: string}}
        - {name: skip, in: query, description: "How many of them to leave out at the start.", schema: {type: integer, minimum: 1}}
        - {name: index, in: query, description: "Get only this child, from 0, with its result.", schema: {type: integer, minimum: 0}}
      responses:
        '200':
          description: The counts of all children, and each listed one's index, status and item, as text of at most 201 characters. With index it is that child, in the shape of a step.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    properties:
                      counts: {type: object, additionalProperties: {type: integer}}
                      items: {type: array, items: {type: object, required: [index, item, status]}}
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
                    required: [targets, next, more, running]
                    additionalProperties: false
                    properties:
                      targets: {type: array, items: {type: string}}
                      running: {type: array, items: {type: string}, description: The targets that have the job and have not answered.}
                      next:
                        type: array
                        items:
                          type: object
                          required: [minion, status]
                          additionalProperties: false
                          properties:
                            minion: {type: string}
                            status: {type: string, enum: [ok, changed, would-change, failed, not-reached, expired, lost, interrupted]}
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
  /console/api/rules/problems:
    get:
      operationId: listRuleProblems
      summary: Say what is wrong now with an edit of the rules, and with the files of those in force. Needs the runner reactor.list.
      responses:
        '200':
          description: Each has a count, and the first 100 causes.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [refused, broken]
                    additionalProperties: false
                    properties:
                      refused: {type: object, properties: {count: {type: integer}, causes: {type: array, items: {type: object, required: [file, line, cause]}}}}
                      broken: {type: object, properties: {count: {type: integer}, causes: {type: array, items: {type: object, required: [file, line, cause]}}}}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/rules/failures:
    get:
      operationId: searchFailures
      summary: Search the failed reactions that are neither retried nor dismissed. Needs the runner reactor.list.
      parameters:
        - {name: rule, in: query, schema: {type: string}}
        - {name: text, in: query, description: "A part of the rule, tag, file or cause.", schema: {type: string}}
        - {name: before, in: query, description: "The next of the page before.", schema: {type: integer}}
        - {name: limit, in: query, schema: {type: integer, default: 100, maximum: 200}}
      responses:
        '200':
          description: A page, the latest first. It is short if the search has taken a second.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [rows, next]
                    additionalProperties: false
                    properties:
                      rows: {type: array, items: {type: object, required: [reaction, rule, in_force, tag, seq, item, time, parts, causes]}}
                      next: {type: integer, description: "Where the next page begins, or 0 at the end."}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/rules/failures/{reaction}/retry:
    get:
      operationId: showRetry
      summary: Say how the retry of a failed reaction stands. Needs the runner reactor.list.
      parameters:
        - {name: reaction, in: path, required: true, schema: {type: integer}}
      responses:
        '200':
          description: The new reaction, which is 0 if the rule decided against one.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [retry, status, causes]
                    additionalProperties: false
                    properties:
                      retry: {type: integer}
                      status: {type: string, enum: [waiting, held, failed, ended]}
                      causes: {type: array, items: {type: object, required: [file, line, cause]}}
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/rules/decisions:
    get:
      operationId: searchDecisions
      summary: Search the log for a rule's decisions not to react. Needs the runner reactor.list.
      parameters:
        - {name: rule, in: query, required: true, schema: {type: string}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: before, in: query, description: "The next of the page before.", schema: {type: integer}}
        - {name: limit, in: query, schema: {type: integer, default: 100, maximum: 200}}
      responses:
        '200':
          description: A page, the latest first. It is short if the search has taken a second. A row has the seq and tag of its event if that is kept.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [rows, next]
                    additionalProperties: false
                    properties:
                      rows: {type: array, items: {type: object, required: [rule, reason, time]}}
                      next: {type: integer, description: "Where the next page begins, or 0 at the end."}
        '400': {$ref: 'openapi.yaml#/components/responses/BadRequest'}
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
                        state: {type: string, enum: [paused, muted], description: "Set if the reaction would be held or dropped."}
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
      summary: List the accepted minions and the other keys. Needs the runner manage.present.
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
                    required: [minions, pending, refused]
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
                      refused:
                        type: array
                        items:
                          type: object
                          required: [id, state, fingerprint, kind]
                          properties:
                            state: {type: string, enum: [denied, rejected]}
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
  /console/api/minions/{id}:
    get:
      operationId: showMinion
      summary: Get an accepted minion. Needs the runner manage.present.
      parameters:
        - {name: id, in: path, required: true, description: "The minion's id.", schema: {type: string}}
      responses:
        '200':
          description: The minion as it is listed, and the version that it has reported.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [id, connected, os, address, kind, version]
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '503': {$ref: 'openapi.yaml#/components/responses/Unavailable'}
  /console/api/minions/{id}/grains/refresh:
    post:
      operationId: refreshGrains
      summary: Have a minion gather and report its grains, and wait for that. Needs saltutil.refresh_grains on it.
      parameters:
        - {name: id, in: path, required: true, description: "The minion's id.", schema: {type: string}}
      responses:
        '200':
          description: The job's id.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: string
        '401': {$ref: 'openapi.yaml#/components/responses/Unauthorized'}
        '403': {$ref: 'openapi.yaml#/components/responses/Forbidden'}
        '404': {$ref: 'openapi.yaml#/components/responses/NotFound'}
        '409': {$ref: 'openapi.yaml#/components/responses/Conflict'}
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
                  return:
                    type: object
                    required: [grains, since, may_refresh]
                    additionalProperties: false
                    properties:
                      grains: {type: object}
                      since: {type: string, nullable: true, description: "Since when the master has had them as they are."}
                      may_refresh: {type: boolean}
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
