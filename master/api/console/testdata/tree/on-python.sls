{%- do salt['marker.leave'](data.path) %}
