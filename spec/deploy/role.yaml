# All that loop's daemon needs in the namespace of its agents. Bind it to the user of the daemon's kubectl:
#
#   kubectl -n agents apply -f role.yaml
#   kubectl -n agents create rolebinding loop --role=loop --user=USER
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: loop
rules:
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [create, get, list, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
