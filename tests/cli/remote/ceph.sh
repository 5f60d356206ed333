# Runs the smallest Ceph that serves S3 on $PORT: one monitor on $MON, one OSD in memory, and the gateway.
# $CEPH holds Debian's packages, unpacked. The current folder gets all that is written.
lib=$(echo "$CEPH"/usr/lib/*-linux-gnu)
export PATH="$CEPH/usr/bin:$PATH" LD_LIBRARY_PATH="$lib:$lib/ceph:$CEPH/lib/${lib##*/}" CEPH_CONF="$PWD/ceph.conf"
fsid=5e1f0000-0000-4000-8000-000000000001
cat >ceph.conf <<END
[global]
fsid = $fsid
mon host = [v2:127.0.0.1:$MON]
public addr = 127.0.0.1
cluster addr = 127.0.0.1
ms bind msgr1 = false
auth cluster required = none
auth service required = none
auth client required = none
ms mon client mode = crc
run dir = $PWD
crash dir = $PWD
admin socket =
log file =
mon cluster log to file = false
mon data = $PWD/mon
mon data avail crit = 0
paxos propose interval = 0.01
paxos min wait = 0.01
osd data = $PWD/osd
osd objectstore = memstore
osd class dir = $lib/rados-classes
erasure code dir = $lib/ceph/erasure-code
plugin dir = $lib/ceph
osd pool default size = 1
osd pool default pg num = 1
osd pool default pgp num = 1
rgw data = $PWD
rgw frontends = beast endpoint=127.0.0.1:$PORT
rgw thread pool size = 16
rgw gc max objs = 1
rgw lc max objs = 1
rgw reshard num logs = 1
END
mkdir mon osd
monmaptool --create --fsid $fsid --addv a "[v2:127.0.0.1:$MON]" --enable-all-features monmap
osdmaptool --createsimple 1 osdmap
ceph-mon -i a --mkfs --monmap monmap --osdmap osdmap
ceph-mon -i a -f --public-addr "127.0.0.1:$MON" &
echo $! >>helpers
ceph-osd -i 0 --mkfs --no-mon-config
ceph-osd -i 0 -f &
echo $! >>helpers
radosgw-admin user create --uid test --display-name test --access-key "$AWS_ACCESS_KEY_ID" --secret "$AWS_SECRET_ACCESS_KEY"
exec radosgw -f
