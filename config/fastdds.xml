<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's default shared-memory segment is 512 kB, and best-effort clouds larger than that
     are often lost. This one holds several scans. Give it to the sensor's driver too. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_clouds</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="cloudattention" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_clouds</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
