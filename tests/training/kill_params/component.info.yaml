key: backlog
