# Volcano v1.9's seven admission paths, one plugin each. main.rs adds the check for cycles.
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: queues-mutate
spec:
  resource: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue}
  operations: [CREATE]
  mutatingWebhook: {path: /queues/mutate, name: mutatequeue.volcano.sh, sideEffects: NoneOnDryRun}
  variables:
    - name: unrooted
      expression: >-
        cel.bind(all, object.metadata.?annotations.orValue({}),
          all[?'volcano.sh/hierarchy-weights'].orValue('') != '' &&
          all[?'volcano.sh/hierarchy'].optMap(path, path != '' && !path.startsWith('root')).orValue(false))
  mutations:
    - {default: spec.reclaimable, value: true}
    - {set: spec.weight, when: "self in [null, 0]", value: 1}
    - {set: 'metadata.annotations["volcano.sh/hierarchy"]', when: variables.unrooted, cel: "'root/' + self"}
    - {set: 'metadata.annotations["volcano.sh/hierarchy-weights"]', when: variables.unrooted, cel: "'1/' + self"}
---
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: queues-validate
spec:
  resource: &queue {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue}
  operations: [CREATE, UPDATE, DELETE]
  validatingWebhook: {path: /queues/validate, name: validatequeue.volcano.sh, sideEffects: NoneOnDryRun}
  lookups: {queues: *queue}
  variables:
    - {name: path, expression: "object.?metadata.annotations[?'volcano.sh/hierarchy'].orValue('')"}
    - {name: weights, expression: "object.?metadata.annotations[?'volcano.sh/hierarchy-weights'].orValue('')"}
  validations:
    - at: status.state
      expression: self in ['', 'Open', 'Closed']
      message: must be Open or Closed
    - when: object != null
      expression: object.?spec.weight.orValue(0) > 0
      fieldPath: spec.weight
      message: must be a positive integer
    - when: variables.path != '' || variables.weights != ''
      expression: >-
        variables.weights.split('/').size() == variables.path.split('/').size() &&
        variables.weights.split('/').all(weight, weight.matches('^[0-9]*[.]?[0-9]+$') && double(weight) > 0)
      fieldPath: metadata.annotations["volcano.sh/hierarchy-weights"]
      message: must have a positive number for each part of the hierarchy
    - at: metadata.annotations["volcano.sh/hierarchy"]
      when: self != ''
      expression: >-
        !lookupAll('queues').exists(queue, queue.metadata.name != object.metadata.name &&
          queue.metadata.?annotations[?'volcano.sh/hierarchy'].orValue('').startsWith(self))
      message: is the start of another Queue's hierarchy
    - when: request.operation == 'DELETE'
      expression: oldObject.metadata.name != 'default'
      fieldPath: metadata.name
      reason: Forbidden
      message: the default Queue cannot be deleted
---
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: podgroups-mutate
spec:
  resource: {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup}
  operations: [CREATE]
  mutatingWebhook: {path: /podgroups/mutate, name: mutatepodgroup.volcano.sh, sideEffects: NoneOnDryRun}
  lookups:
    namespaces: {apiVersion: v1, kind: Namespace}
  mutations:
    - set: spec.queue
      when: self in [null, '']
      cel: >-
        lookup('namespaces', request.namespace)
          .metadata.annotations[?'scheduling.volcano.sh/queue-name'].orValue('default')
---
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: jobs-mutate
spec:
  resource: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job}
  operations: [CREATE]
  mutatingWebhook: {path: /jobs/mutate, name: mutatejob.volcano.sh, sideEffects: NoneOnDryRun}
  mutations:
    - {set: spec.queue, when: &zero "self in [null, '', 0]", value: default}
    - {set: spec.schedulerName, when: *zero, value: volcano}
    - {set: spec.maxRetry, when: *zero, value: 3}
    - {set: "spec.tasks[].name", when: *zero, cel: "'default' + string(index)"}
    - {default: "spec.tasks[].minAvailable", cel: "parent.?replicas.orValue(0)"}
    - {set: "spec.tasks[].maxRetry", when: *zero, value: 3}
    - set: spec.tasks[].template.spec.dnsPolicy
      when: self in [null, ''] && parent.?hostNetwork.orValue(false)
      value: ClusterFirstWithHostNet
    - {set: spec.minAvailable, when: *zero, cel: "parent.?tasks.orValue([]).map(task, task.minAvailable).sum()"}
    - {default: spec.plugins.svc, when: "['tensorflow', 'mpi', 'pytorch'].exists(name, name in parent)", value: []}
    - {default: spec.plugins.ssh, when: "'mpi' in parent", value: []}
---
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: jobs-validate
spec:
  resource: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job}
  validatingWebhook: {path: /jobs/validate, name: validatejob.volcano.sh, sideEffects: NoneOnDryRun}
  lookups:
    queues: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue}
  variables:
    - {name: tasks, expression: "object.?spec.tasks.orValue([])"}
    - {name: events, value: ["*", PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, JobUpdated]}
    - {name: actions, value: [AbortJob, RestartJob, RestartTask, TerminateJob, CompleteJob, ResumeJob]}
  validations:
    - {at: spec.minAvailable, expression: &natural self >= 0, message: &negative must not be negative}
    - {at: spec.maxRetry, expression: *natural, message: *negative}
    - {at: spec.ttlSecondsAfterFinished, expression: *natural, message: *negative}
    - {at: "spec.tasks[].replicas", expression: *natural, message: *negative}
    - {expression: variables.tasks.size() > 0, fieldPath: spec.tasks, reason: Required, message: a Job needs a task}
    - at: spec.tasks[].minAvailable
      expression: self >= 0 && self <= parent.?replicas.orValue(0)
      message: must be from 0 to the task's replicas
    - at: spec.minAvailable
      expression: self <= variables.tasks.map(task, task.?replicas.orValue(0)).sum()
      message: must not exceed the tasks' replicas
    - at: spec.tasks[].name
      expression: self.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')
      message: must be a DNS label
    - at: spec.tasks[].name
      expression: "!variables.tasks.exists(at, task, at < index && task.?name == optional.of(self))"
      reason: Duplicate
      message: an earlier task has this name
    - at: spec.policies[]
      expression: &policy >-
        cel.bind(events, self.?events.orValue([]) + [?self.?event],
          (events.size() > 0) != has(self.exitCode) && self.?exitCode.orValue(1) != 0 &&
          sets.contains(variables.events, events) && (events.size() == 0 || self.?action.orValue('') in variables.actions))
      message: &badPolicy needs either known events and a known action, or an exit code other than 0
    - {at: "spec.tasks[].policies[]", expression: *policy, message: *badPolicy}
    - at: spec.policies
      expression: &once >-
        cel.bind(events, self.map(policy, policy.?events.orValue([]) + [?policy.?event]).flatten(),
          cel.bind(codes, self.map(policy, policy.?exitCode).unwrapOpt(),
            events == events.distinct() && codes == codes.distinct() && (!('*' in events) || events.size() == 1)))
      message: &twice must name each event and exit code once, and `*` alone
    - {at: "spec.tasks[].policies", expression: *once, message: *twice}
    - at: spec.plugins
      expression: self.all(name, name in ['ssh', 'env', 'svc', 'tensorflow', 'mpi', 'pytorch'])
      message: names an unknown plugin
    - required: spec.volumes[].mountPath
    - at: spec.volumes[].mountPath
      expression: "!object.spec.volumes.exists(at, volume, at < index && volume.?mountPath == optional.of(self))"
      reason: Duplicate
      message: an earlier volume has this path
    - at: spec.volumes[]
      expression: has(self.volumeClaim) != (self.?volumeClaimName.orValue('') != '')
      message: needs either volumeClaim or volumeClaimName
    - at: spec.queue
      when: request.operation == 'CREATE'
      expression: lookup('queues', self).status.state == optional.of('Open')
      message: must be a Queue that is Open
    - at: spec
      when: request.operation == 'UPDATE'
      expression: >-
        [self, oldSelf].map(spec, [
          spec.transformMap(field, value, !(field in ['minAvailable', 'priorityClassName', 'tasks', 'volumes']), value),
          spec.?tasks.orValue([]).map(task, task.transformMap(field, value, !(field in ['replicas', 'minAvailable']), value)),
          spec.?volumes.orValue([]).map(volume, volume.transformMap(field, value, field != 'volumeClaimName' || !has(volume.volumeClaim), value))
        ]).distinct().size() == 1
      reason: Forbidden
      message: an update may change only replicas, minAvailable and priorityClassName
---
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: pods-mutate
spec:
  resource: {apiVersion: v1, kind: Pod}
  operations: [CREATE]
  mutatingWebhook: {path: /pods/mutate, name: mutatepod.volcano.sh, sideEffects: NoneOnDryRun}
  variables:
    # Put your own resource groups here. A pod joins one by its namespace or by an annotation.
    - name: groups
      value:
        - name: management
          namespaces: [management]
          schedulerName: default-scheduler
          nodeSelector: {volcano.sh/nodetype: management}
          tolerations: [{key: management, operator: Exists, effect: NoSchedule}]
        - name: gpu
          schedulerName: volcano
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchExpressions: [{key: volcano.sh/nodetype, operator: In, values: [gpu]}]}]
    - name: group
      expression: >-
        variables.groups.filter(group, request.namespace in group.?namespaces.orValue([]) ||
          object.metadata.?annotations[?'volcano.sh/resource-group'] == optional.of(group.name)).first().orValue({})
  mutations:
    - set: spec.nodeSelector
      when: has(variables.group.nodeSelector)
      cel: >-
        cel.bind(all, [variables.group.nodeSelector, parent.?nodeSelector.orValue({})],
          all.map(labels, labels.map(key, key)).flatten().distinct()
            .transformMapEntry(_, key, {key: all[0][?key].orValue(all[1][key])}))
    - {default: spec.affinity, cel: "variables.group.?affinity"}
    - set: spec.tolerations
      when: has(variables.group.tolerations)
      cel: parent.?tolerations.orValue([]) + variables.group.tolerations
    - {set: spec.schedulerName, when: has(variables.group.schedulerName), cel: variables.group.schedulerName}
---
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: pods-validate
spec:
  resource: {apiVersion: v1, kind: Pod}
  operations: [CREATE]
  validatingWebhook: {path: /pods/validate, name: validatepod.volcano.sh, sideEffects: NoneOnDryRun}
  matchConditions:
    - {name: own-scheduler, expression: "object.spec.?schedulerName == optional.of('volcano')"}
  lookups:
    podgroups: {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup}
    queues: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue}
  validations:
    - at: metadata.annotations
      expression: "!('volcano.sh/jdb-min-available' in self && 'volcano.sh/jdb-max-unavailable' in self)"
      message: may have only one of volcano.sh/jdb-min-available and volcano.sh/jdb-max-unavailable
    - at: metadata.annotations["volcano.sh/jdb-min-available"]
      expression: &budget self.matches('^([1-9][0-9]*|[1-9][0-9]?%)$')
      message: &badBudget must be a positive integer, or from 1% to 99%
    - {at: 'metadata.annotations["volcano.sh/jdb-max-unavailable"]', expression: *budget, message: *badBudget}
    - at: metadata.annotations["scheduling.k8s.io/group-name"]
      expression: lookup('podgroups', request.namespace, self).hasValue()
      reason: NotFound
      message: there is no such PodGroup
    - at: metadata.annotations["scheduling.k8s.io/group-name"]
      expression: >-
        lookup('podgroups', request.namespace, self).spec.queue
          .optMap(queue, lookup('queues', queue).status.state == optional.of('Open')).orValue(true)
      message: the PodGroup's Queue is not Open
